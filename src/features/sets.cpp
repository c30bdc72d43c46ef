#include "lockstep/features/sets.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <fstream>
#include <set>

#include "alpha158.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/features/builtin.hpp"

namespace lockstep {
namespace {

Source read_source(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) {
    throw InputError(fmt::format(
        "--features: {} is not builtin, alpha158, a file that can be read, or name = expression{}",
        quote(path), did_you_mean(path, std::array<std::string, 2>{"builtin", "alpha158"})));
  }
  std::string text(kMaxSourceBytes + 1, ' ');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > kMaxSourceBytes)
    throw InputError(fmt::format("{}: larger than the limit of {} for a file of features", path,
                                 bytes_text(kMaxSourceBytes)));
  if (text.find('\0') != std::string::npos)
    throw InputError(
        path + ": it has zero bytes, as UTF-16 and binary files do; save it as text in UTF-8");
  boost::replace_all(text, "\xEF\xBB\xBF", "");
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return {path, std::move(text)};
}

/// Which of the names one word of a list stands for. A name itself comes before a pattern.
std::vector<int> matches_of(const std::string& word, std::span<const std::string> names) {
  if (const auto exact = std::ranges::find(names, word); exact != names.end())
    return {static_cast<int>(exact - names.begin())};
  std::set<std::string> members;
  for (const Expression& one : parse_definitions({word, named_set(word).value_or("")}))
    members.insert(one.name);
  const std::string pattern = is_word(word, "all") ? "*" : word;
  std::vector<int> found;
  for (int i = 0; i < std::ssize(names); ++i) {
    if (members.contains(names[i]) ||
        ::fnmatch(pattern.c_str(), names[i].c_str(), FNM_CASEFOLD) == 0)
      found.push_back(i);
  }
  return found;
}

}  // namespace

void mark_features(std::vector<bool>& kept, bool value, const char* flag, const std::string& list,
                   std::vector<std::string> names) {
  while (names.size() < kept.size()) names.push_back(fmt::format("f{}", names.size()));
  for (const std::string& item : split_list(list)) {
    // A sweep has commas between its values, and so + within one.
    const bool is_name = std::ranges::count(names, item) > 0;
    for (const std::string& word : is_name ? std::vector{item} : split_list(item, '+')) {
      const std::vector<int> found = matches_of(word, names);
      for (const int column : found) kept[column] = value;
      if (!found.empty() || flag == nullptr || word.empty() || is_word(word, "none")) continue;
      const std::string near = did_you_mean(word, names);
      throw InputError(fmt::format("{}: no feature matches {}{}", flag, quote(word),
                                   !near.empty() ? near : "; `lockstep inspect` lists them"));
    }
  }
}

std::optional<std::string> named_set(std::string_view name) {
  if (is_word(name, "alpha158")) return kAlpha158;
  if (!is_word(name, "builtin")) return std::nullopt;
  std::string text;
  for (const std::string& feature : builtin_names())
    text += fmt::format("{0} = Builtin('{0}')\n", feature);
  return text;
}

std::vector<Source> read_sets(std::span<const std::string> sets) {
  std::vector<Source> sources;
  for (const std::string& set : sets) {
    std::error_code no_path;
    const bool is_file = std::filesystem::exists(set, no_path);
    if (const std::optional<std::string> text = named_set(set)) {
      sources.push_back({set, *text});
    } else if (!is_file && set.find('=') != std::string::npos) {
      sources.push_back({"--features", set});
    } else if (!is_file && set.find(',') != std::string::npos &&
               set.find('(') == std::string::npos) {
      std::ranges::move(read_sets(split_list(set)), std::back_inserter(sources));
    } else if (!is_word(set, "none")) {
      sources.push_back(read_source(set));
    }
  }
  return sources;
}

std::vector<int> FeatureChoice::columns(const std::vector<std::string>& names, int count) const {
  if (use.empty() && drop.empty()) return {};
  std::vector<bool> kept(count, use.empty());
  mark_features(kept, true, "--use-features", use, names);
  mark_features(kept, false, "--drop-features", drop, names);
  std::vector<int> left;
  for (int column = 0; column < count; ++column) {
    if (kept[column]) left.push_back(column);
  }
  if (left.empty()) throw InputError("--use-features and --drop-features leave no feature");
  return std::ssize(left) < count ? left : std::vector<int>();
}

Dataset FeatureChoice::apply(const Dataset& data) const {
  std::vector<int> left = columns(data.all_feature_names(), data.all_feature_count());
  return left.empty() ? data : data.with_features(std::move(left));
}

}  // namespace lockstep
