#include "triode/node/config/port_spec.hpp"

#include <fmt/format.h>

#include <charconv>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {

PortSpec PortSpec::parse(std::string_view text) {
  const std::size_t at = text.find('@');
  if (at == std::string_view::npos || at + 1 == text.size()) {
    throw InputError{fmt::format("-i {}: give PORT@SOURCE, such as 1@veth1 or 1@in.pcap", text)};
  }
  std::uint32_t number = 0;
  const char* end = &text[at];
  if (std::from_chars(&text.front(), end, number).ptr != end || number < 1 || number > max_ports) {
    throw InputError{fmt::format("-i {}: ports count from 1 to {}", text, max_ports)};
  }
  return {.port = Port{number}, .source = std::string{text.substr(at + 1)}};
}

}  // namespace triode
