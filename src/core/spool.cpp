#include "lockstep/core/spool.hpp"

#include <string>
#include <system_error>

namespace lockstep {

Spool::Spool(const std::filesystem::path& destination) : destination_(destination) {
  const PendingFile removed_at_once(std::filesystem::path(destination) += ".spool");
  file_.open(removed_at_once.path(), std::ios::in | std::ios::out | std::ios::binary);
  check();
}

void Spool::check() const {
  if (!file_)
    throw std::system_error(errno, std::generic_category(),
                            "cannot write " + destination_.string());
}

void Spool::add(int key, std::string_view text) {
  if (text.empty()) return;
  file_ << text;
  check();
  pieces_[key].push_back({size_, size_ + std::ssize(text)});
  size_ += std::ssize(text);
}

void Spool::write_to(PendingText& out) {
  std::string text;
  for (const auto& [key, pieces] : pieces_) {
    for (const Range piece : pieces) {
      text.resize(piece.size());
      file_.seekg(piece.begin).read(text.data(), piece.size());
      check();
      out.write(text);
    }
  }
}

}  // namespace lockstep
