#include "triode/pcap_io/files/frame_filter.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include "triode/emu_core/net/frame.hpp"
#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {
namespace {

struct CompiledProgram : bpf_program, Pinned {
  CompiledProgram() : bpf_program{} {}
  ~CompiledProgram() { pcap_freecode(this); }
};

}  // namespace

FrameFilter::FrameFilter(const std::string& expression)
    : program_{std::make_shared<CompiledProgram>()} {
  if (expression.size() > longest_expression) {
    throw InputError{fmt::format("an expression is at most {} bytes long", longest_expression)};
  }
  const PcapHandle compiler{pcap_open_dead(DLT_EN10MB, max_frame_size)};
  if (!compiler) throw std::bad_alloc{};
  // Unoptimised: the optimiser's time grows steeply with the expression.
  if (pcap_compile(compiler.get(), program_.get(), expression.c_str(), 0, PCAP_NETMASK_UNKNOWN) <
      0) {
    throw InputError{fmt::format("'{}': {}; give one of tcpdump's, such as 'udp port 12000'",
                                 expression, pcap_geterr(compiler.get()))};
  }
}

bool FrameFilter::matches(const CapturedFrame& frame) const {
  const auto size = static_cast<std::uint32_t>(frame.bytes.size());
  const pcap_pkthdr header{.caplen = size, .len = size + frame.bytes_cut};
  return frame.link == ethernet_link &&
         pcap_offline_filter(program_.get(), &header, frame.bytes.data()) != 0;
}

}  // namespace triode
