#include "triode/pcap_io/capture_reader.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>

#include <cerrno>
#include <cstdio>

#include "triode/emu_core/diagnostics.hpp"
#include "triode/emu_core/net/frame.hpp"

namespace triode {
namespace {

// Early in 2200. The clock ends in 2262, and timers need room beyond the last frame.
constexpr std::int64_t latest_second = 7'260'000'000;

}  // namespace

void ClosePcap::operator()(pcap* handle) const { pcap_close(handle); }

CaptureReader::CaptureReader(std::filesystem::path path) : path_{std::move(path)} {
  if (::access(path_.c_str(), R_OK) != 0) {
    throw InputError{fmt::format("cannot read {}: {}", path_.string(), error_text(errno))};
  }
  std::array<char, PCAP_ERRBUF_SIZE> problem{};
  handle_.reset(pcap_open_offline_with_tstamp_precision(path_.c_str(), PCAP_TSTAMP_PRECISION_NANO,
                                                        problem.data()));
  if (!handle_) {
    throw InputError{fmt::format("{}: not a capture that can be read ({}); give a pcap file",
                                 path_.string(), problem.data())};
  }
}

bool CaptureReader::is_ethernet() const { return pcap_datalink(handle_.get()) == DLT_EN10MB; }

std::optional<CapturedFrame> CaptureReader::next() {
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* bytes = nullptr;
  const int status = pcap_next_ex(handle_.get(), &header, &bytes);
  if (status == PCAP_ERROR_BREAK) return std::nullopt;

  ++frames_read_;
  const auto damage = [&](std::string_view what) {
    return InputError{
        fmt::format("{}: cannot read frame {}: {}", path_.string(), frames_read_, what)};
  };
  if (status != 1 && std::feof(pcap_file(handle_.get())) != 0)
    throw CaptureCutShort{damage("the file is cut short").what()};
  if (status != 1) throw damage(pcap_geterr(handle_.get()));
  if (header->caplen > max_frame_size) throw damage("a frame holds at most 262,144 bytes");

  // The file's seconds are unsigned, but libpcap extends their sign.
  const std::int64_t seconds =
      header->ts.tv_sec < 0 ? static_cast<std::uint32_t>(header->ts.tv_sec) : header->ts.tv_sec;
  if (seconds > latest_second || header->ts.tv_usec < 0) throw damage("its time is out of range");
  return CapturedFrame{.time = Time{std::chrono::seconds{seconds} + Duration{header->ts.tv_usec}},
                       .bytes = {bytes, header->caplen},
                       .bytes_cut = std::max(header->len, header->caplen) - header->caplen};
}

}  // namespace triode
