#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace lockstep::inline support {

/// A folder that lasts as long as one test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const {
    return root_ / name;
  }
  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  /// Returns the file's path.
  std::filesystem::path write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path root_;
};

std::string read_text(const std::filesystem::path& path);

/// The message of the InputError that `action` throws, or "no error".
std::string refusal_of(const std::function<void()>& action);

}  // namespace lockstep::inline support
