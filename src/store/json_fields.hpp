#pragma once

#include <nlohmann/json.hpp>

#include "lockstep/config/json.hpp"

namespace lockstep {

/// Binds the members of a struct to the keys of a JSON object, so that one list of them serves to
/// write it and to read it. That list is an overload of `bind_fields(JsonFields&, Struct&)`. A key
/// that is absent or null leaves its member as it is.
class JsonFields {
 public:
  explicit JsonFields(const Json* source = nullptr) : source_(source) {}

  [[nodiscard]] bool reads() const { return source_ != nullptr; }
  /// The object that is read.
  [[nodiscard]] const Json& source() const { return *source_; }
  /// The object that is written.
  [[nodiscard]] Json& written() { return written_; }

  /// The key is always written: as null for an empty optional, or for no metrics.
  template <class T>
  void always(const char* key, T& member) {
    if (!reads()) written_[key] = encode(member);
    if (reads() && has(source(), key)) decode(source().at(key), member);
  }

  /// The key is left out where the member is empty, or 0.
  template <class T>
  void if_set(const char* key, T& member) {
    if constexpr (requires { member.empty(); }) {
      if (reads() || !member.empty()) always(key, member);
    } else if (reads() || member) {
      always(key, member);
    }
  }

 private:
  template <class T>
  static Json encode(T& value) {
    if constexpr (std::is_same_v<T, Metrics>) {
      return value.empty() ? Json() : to_json(value);
    } else if constexpr (requires { value.has_value(); }) {
      return value ? encode(*value) : Json();
    } else if constexpr (requires(JsonFields fields) { bind_fields(fields, value); }) {
      JsonFields fields;
      bind_fields(fields, value);
      return std::move(fields.written_);
    } else if constexpr (requires { value.emplace_back(); }) {
      Json list = Json::array();
      for (auto& item : value) list.push_back(encode(item));
      return list;
    } else {
      return value;
    }
  }

  template <class T>
  static void decode(const Json& json, T& value) {
    if constexpr (std::is_same_v<T, Metrics>) {
      value = metrics_from(json);
    } else if constexpr (requires { value.has_value(); }) {
      decode(json, value.emplace());
    } else if constexpr (requires(JsonFields fields) { bind_fields(fields, value); }) {
      JsonFields fields(&json);
      bind_fields(fields, value);
    } else if constexpr (requires { value.emplace_back(); }) {
      for (const Json& item : json) decode(item, value.emplace_back());
    } else {
      json.get_to(value);
    }
  }

  const Json* source_;
  Json written_;
};

}  // namespace lockstep
