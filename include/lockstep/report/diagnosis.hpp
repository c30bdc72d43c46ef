#pragma once

#include <string>

#include "lockstep/cluster/doctor.hpp"

namespace lockstep {

std::string diagnosis_text(const Diagnosis& diagnosis);
std::string diagnosis_json(const Diagnosis& diagnosis);

}  // namespace lockstep
