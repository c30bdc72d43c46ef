#include "lockstep/cluster/teams.hpp"

#include <map>

namespace lockstep {

std::vector<int> form_teams(std::span<const std::string> hosts, int size) {
  std::vector<int> teams(hosts.size());
  int formed = 0;
  std::map<std::string, std::vector<std::size_t>> waiting;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    std::vector<std::size_t>& own = waiting[hosts[rank]];
    own.push_back(rank);
    if (std::ssize(own) < size) continue;
    for (const std::size_t member : own) teams[member] = formed;
    own.clear();
    ++formed;
  }
  int left = 0;
  for (const auto& [host, ranks] : waiting) {
    for (const std::size_t rank : ranks) teams[rank] = formed + left++ / size;
  }
  return teams;
}

}  // namespace lockstep
