# A script that writes the commit into OUTPUT, unless it is there already.
set(commit "$Format:%H$")  # `git archive` fills this in.
if(commit MATCHES "Format")
  execute_process(COMMAND git --git-dir=.git describe --always --abbrev=40 --dirty --exclude=*
    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "lockstep/core/build.hpp"

const char* lockstep::commit() { return "@commit@"; }
]])
