#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <bit>
#include <stdexcept>
#include <string>

namespace lockstep {

/// A protocol buffer by its fields' numbers, so that no schema has to be compiled.
class Message {
 public:
  Message& integer(int field, std::int64_t value) {
    fields_.AddVarint(field, value);
    return *this;
  }
  Message& real(int field, float value) {
    fields_.AddFixed32(field, std::bit_cast<std::uint32_t>(value));
    return *this;
  }
  Message& real(int field, double value) {
    fields_.AddFixed64(field, std::bit_cast<std::uint64_t>(value));
    return *this;
  }
  Message& text(int field, const std::string& value) {
    fields_.AddLengthDelimited(field, value);
    return *this;
  }
  Message& part(int field, const Message& value) { return text(field, value.bytes()); }

  [[nodiscard]] std::string bytes() const {
    std::string serialised;
    if (!fields_.SerializeToString(&serialised))
      throw std::length_error("a protocol buffer is too large");
    return serialised;
  }

 private:
  google::protobuf::UnknownFieldSet fields_;
};

}  // namespace lockstep
