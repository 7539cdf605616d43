#include "triode/tools/report/report.hpp"
#include "triode/version_digest.hpp"

namespace triode {

std::string triode_version() { return TRIODE_VERSION; }
std::string triode_sources() { return TRIODE_SOURCES; }

}  // namespace triode
