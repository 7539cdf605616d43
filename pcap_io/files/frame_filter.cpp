#include "triode/pcap_io/files/frame_filter.hpp"

#include <fmt/format.h>
#include <pcap/pcap.h>

#include <algorithm>

#include "triode/pcap_io/pcap_handle.hpp"

namespace triode {
struct FrameFilter::Compiled : bpf_program, Pinned {
  Compiled() : bpf_program{} {}
  ~Compiled() { pcap_freecode(this); }
};

FrameFilter::FrameFilter(const std::string& expression) : program_{std::make_shared<Compiled>()} {
  if (expression.size() > max_expression) {
    throw InputError{fmt::format("an expression is at most {} bytes long", max_expression)};
  }
  const PcapHandle compiler{pcap_open_dead(DLT_EN10MB, max_frame_size)};
  if (!compiler) throw std::bad_alloc{};
  // Unoptimised: the optimiser's time grows steeply with the expression.
  if (pcap_compile(compiler.get(), program_.get(), expression.c_str(), 0, PCAP_NETMASK_UNKNOWN) <
      0) {
    throw InputError{fmt::format("'{}': {}; give one of tcpdump's, such as 'udp port 12000'",
                                 expression, pcap_geterr(compiler.get()))};
  }
  // Linux exposes a live frame's metadata at negative offsets, which in a file would match nothing.
  const auto asks_the_kernel = [](const bpf_insn& step) {
    return BPF_CLASS(step.code) == BPF_LD && BPF_MODE(step.code) == BPF_ABS && step.k > INT32_MAX;
  };
  if (std::ranges::any_of(std::span{program_->bf_insns, program_->bf_len}, asks_the_kernel)) {
    throw InputError{
        "a frame's bytes do not show `inbound`, `outbound` or `ifindex`; choose by address "
        "instead"};
  }
}

bool FrameFilter::matches(const CapturedFrame& frame) const {
  const auto size = static_cast<std::uint32_t>(frame.bytes.size());
  const pcap_pkthdr header{.caplen = size, .len = size + frame.bytes_cut};
  return frame.link == ethernet_link &&
         pcap_offline_filter(program_.get(), &header, frame.bytes.data()) != 0;
}

}  // namespace triode
