#include "triode/pcap_io/files/pcap_writer.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "triode/emu_core/net/segments.hpp"
#include "triode/pcap_io/files/capture_file.hpp"

namespace triode {
namespace {

struct FileHeader {
  std::uint32_t magic = 0xA1B23C4D;  // for nanoseconds
  std::array<std::uint16_t, 2> version{2, 4};
  std::array<std::uint32_t, 2> reserved{};
  std::uint32_t snap_length = max_frame_size;
  std::uint32_t link = ethernet_link.value();
};

struct RecordHeader {
  std::uint32_t seconds;
  std::uint32_t nanoseconds;
  std::uint32_t size;
  std::uint32_t original_size;
};

}  // namespace

PcapWriter::PcapWriter(SafeFile& file) : file_{file} {
  const FileHeader header;
  std::memcpy(file.extend(sizeof header).data(), &header, sizeof header);
}

void PcapWriter::write(Time time, const Frame& frame) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  if (!std::in_range<std::uint32_t>(seconds.count())) {
    throw InputError{
        "classic pcap cannot hold a time after 2106; end the output's name in .pcapng"};
  }
  const auto size = static_cast<std::uint32_t>(frame.size());
  const RecordHeader header{
      .seconds = static_cast<std::uint32_t>(seconds.count()),
      .nanoseconds = static_cast<std::uint32_t>((time.time_since_epoch() - seconds).count()),
      .size = size,
      .original_size = size + std::min(frame.marks().bytes_cut, UINT32_MAX - size)};
  const MutableBytes record = file_.extend(sizeof header + size);
  std::memcpy(record.data(), &header, sizeof header);
  frame.read(0, record.last(size));
  if (frame.marks().checksum_unfinished) finish_checksum(record.last(size));
}

}  // namespace triode
