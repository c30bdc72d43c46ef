#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>

#include "lockstep/cli/manual.hpp"
#include "lockstep/core/build.hpp"
#include "sections.hpp"

namespace lockstep {
namespace {

/// Escapes text so that roff shows it as it is, even at the start of a line.
std::string roff(std::string_view text) {
  std::string escaped = boost::replace_all_copy(std::string(text), "\\", "\\e");
  boost::replace_all(escaped, "-", "\\-");
  return "\\&" + escaped;
}

std::string entry(const std::string& term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

std::string flags_of(const Section& section) {
  std::string text = fmt::format(".SH \"FLAGS OF {}\"\n", roff(section.title));
  if (section.command.trains()) text += entry("--config FILE", kConfigHelp);
  for (const SettingGroup& group : section.table) {
    if (section.table.size() > 1) text += fmt::format(".SS \"{}\"\n", roff(group.heading()));
    for (const Setting& setting : group.settings) {
      text += entry(fmt::format("{}--{}{}", setting.is_output() ? "-o, " : "", setting.name,
                                setting.is_switch() ? "" : " X"),
                    setting.description());
    }
  }
  return text;
}

}  // namespace

std::string man_page() {
  std::string page =
      fmt::format(".TH LOCKSTEP 1 \"\" \"Lockstep {}\"\n.SH NAME\nlockstep \\- {}\n.SH COMMANDS\n",
                  kVersion, kPurpose);
  for (const Command& command : commands())
    page += entry(fmt::format("lockstep {} {}", command.name, command.usage), command.purpose);
  page += entry("lockstep --version", "name the commit, the libraries and the GPU architectures");
  each_section([&](const Section& section) { page += flags_of(section); });
  return page + R"(.SH "EXIT STATUS"
0 done, 1 failed, 2 bad usage or input, 75 stopped at a checkpoint on a signal.
.SH FILES
Under the installation's prefix, share/doc/lockstep has the manual, and share/lockstep has example
configurations and the scripts for mpirun and SLURM.
The manual's settings.md lists where walk\-forward and each learner have other defaults than those above.
)";
}

}  // namespace lockstep
