#include "lockstep/run/tensorboard.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <chrono>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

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

template <class Fill>
std::string record(Fill fill) {
  std::string bytes;
  {
    protozero::pbf_writer event(bytes);
    event.add_double(
        kWallTime,
        std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
    fill(event);
  }
  return checked(bytes_of<std::uint64_t>(bytes.size())) + checked(bytes);
}

void add_values(protozero::pbf_writer& summary, const std::string& prefix,
                const nlohmann::ordered_json& values) {
  for (const auto& [name, number] : values.items()) {
    if (!number.is_number_float()) continue;
    protozero::pbf_writer value(summary, kValue);
    value.add_string(kTag, prefix + name);
    value.add_float(kSimpleValue, number.get<float>());
  }
}

}  // namespace

std::string opening_event() {
  return record(
      [](protozero::pbf_writer& event) { event.add_string(kFileVersion, "brain.Event:2"); });
}

std::string metrics_event(const nlohmann::ordered_json& line) {
  return record([&](protozero::pbf_writer& event) {
    event.add_int64(kStep, line.at("iteration"));
    protozero::pbf_writer summary(event, kSummary);
    add_values(summary, "training/", line);
    if (line.contains("validation")) add_values(summary, "validation/", line.at("validation"));
  });
}

}  // namespace lockstep
