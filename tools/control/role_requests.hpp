// A switch's side of `triode ctl apply`.
#pragma once

#include "triode/tools/control/requests.hpp"

namespace triode {

class Jobs;

// Nothing, if the request is of another kind.
std::optional<Report> answer_role_request(const ControlRequest& request, Appliance& appliance,
                                          Jobs& jobs);

}  // namespace triode
