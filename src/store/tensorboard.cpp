#include "lockstep/store/tensorboard.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <chrono>
#include <nlohmann/json.hpp>

#include <cstring>
#include <fstream>
#include "message.hpp"

namespace lockstep {
namespace {

// The fields' numbers in TensorFlow's event.proto and summary.proto.
enum EventField { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7 };
enum SessionLogField { kStatus = 1 };
constexpr int kSessionStart = 1;
enum SummaryField { kValue = 1 };
enum ValueField { kTag = 1, kSimpleValue = 2 };

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// The bytes, followed by their masked CRC-32C.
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

// TensorBoard takes the first start that it sees for the run's own, and drops nothing for it.
std::string restart_events(int iteration) {
  const std::string start =
      record(Message()
                 .integer(kStep, iteration)
                 .part(kSessionLog, Message().integer(kStatus, kSessionStart)));
  return opening_event() + start + start;
}

std::uintmax_t whole_record_bytes(const std::filesystem::path& path) {
  constexpr std::size_t kHead = sizeof(std::uint64_t) + sizeof(std::uint32_t);
  const std::uintmax_t all = file_size(path);
  std::ifstream stream(path, std::ios::binary);
  std::uintmax_t whole = 0;
  for (std::string head(kHead, ' '); stream.read(head.data(), kHead);) {
    std::uint64_t length = 0;
    std::memcpy(&length, head.data(), sizeof length);
    const std::uintmax_t end = whole + kHead + length + sizeof(std::uint32_t);
    if (head != checked(bytes_of(length)) || end > all) break;
    stream.ignore(static_cast<std::streamsize>(end - whole - kHead));
    whole = end;
  }
  return whole;
}

std::string metrics_event(const nlohmann::ordered_json& line) {
  Message summary;
  add_values(summary, "training/", line);
  if (line.contains("validation")) add_values(summary, "validation/", line.at("validation"));
  return record(Message().integer(kStep, line.at("iteration")).part(kSummary, summary));
}

}  // namespace lockstep
