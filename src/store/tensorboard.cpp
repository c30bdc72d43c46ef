#include "lockstep/store/tensorboard.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <chrono>
#include <nlohmann/json.hpp>

#include "message.hpp"

namespace lockstep {
namespace {

// The fields' numbers in TensorFlow's event.proto and summary.proto.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2 };

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// With its masked CRC-32C after it.
std::string checked(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return bytes + bytes_of<std::uint32_t>(std::rotr<std::uint32_t>(crc.checksum(), 15) + 0xA282EAD8);
}

std::string record(Message& event) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  const std::string bytes = event.real(kWallTime, now.count()).bytes();
  return checked(bytes_of<std::uint64_t>(bytes.size())) + checked(bytes);
}

void add_values(Message& summary, const std::string& prefix, const nlohmann::ordered_json& values) {
  for (const auto& [name, number] : values.items()) {
    if (number.is_number_float())
      summary.part(kValue,
                   Message().text(kTag, prefix + name).real(kSimpleValue, number.get<float>()));
  }
}

}  // namespace

std::string opening_event() { return record(Message().text(kFileVersion, "brain.Event:2")); }

std::string metrics_event(const nlohmann::ordered_json& line) {
  Message summary;
  add_values(summary, "training/", line);
  if (line.contains("validation")) add_values(summary, "validation/", line.at("validation"));
  return record(Message().integer(kStep, line.at("iteration")).part(kSummary, summary));
}

}  // namespace lockstep
