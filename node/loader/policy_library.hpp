// Loads a user's straggler policy from its file.
#pragma once

#include "triode/straggler/policy_host.hpp"

namespace triode {

// The library is loaded when a policy is made, which throws an InputError.
PolicyMaker policy_from_library(std::filesystem::path library, Settings options);

}  // namespace triode
