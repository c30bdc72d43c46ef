#pragma once

#include <deque>
#include <string>
#include "lockstep/import/raw_bars.hpp"

namespace lockstep {

/// Whether `text`, the price of this role in the last of a symbol's bars, lacks digits that matter:
/// it lies outside its bar's range, is a small part of the prices before it, or is far rounder than
/// they are.
bool looks_cut(const std::deque<RawBar>& bars, Role role, const std::string& text, char decimal);

}  // namespace lockstep
