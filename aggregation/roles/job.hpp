// A job's settings on a switch, and the sizes of the tables that follow from them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "triode/aggregation/wire/message.hpp"
#include "triode/emu_core/time/units.hpp"

namespace triode {

// A job as the user describes it. What is left out is chosen to suit the switch's ports.
struct JobSettings {
  [[nodiscard]] bool shares_work() const { return micro_batches != 0; }

  JobId id;
  std::size_t workers = 1;
  Format format = Format::full;
  ValueType values = ValueType::float32;
  double scale = 65'536;  // floats travel multiplied by this in an int32 job
  std::uint16_t udp_port = default_udp_port;
  std::optional<Ipv4Address> group;
  std::optional<std::size_t> block;
  std::optional<std::size_t> window;
  std::optional<ByteSize> memory;
  Duration gap{};
  CongestionControl congestion = CongestionControl::ecn;
  std::size_t micro_batches = 0;  // of each rank in a step; zero unless the policy is `share`
  // The partial that each worker is told to send to. The others send to the root.
  std::map<Rank, Ipv4Address> parents;
  // The node from which each worker gets its results, where that is not its parent.
  std::map<Rank, Ipv4Address> feeders;
  // For replay, where the recorded workers cannot answer an offer: a contribution's epoch is
  // taken on trust.
  bool adopts_epochs = false;

  bool operator==(const JobSettings&) const = default;
};

// What makes a switch a partial of a job, and not its root.
struct Uplink {
  SwitchAddress parent;
  // An incomplete sum is flushed between hold / 2 and hold after its last new contribution.
  Duration hold;
};

inline constexpr std::size_t max_window = 65'536;

// The sizes of a job's tables, which are fixed when it is added.
struct JobLayout {
  // Throws an InputError if the job's memory is too small for its window.
  static JobLayout of(const JobSettings& job, std::optional<std::size_t> smallest_mtu);

  std::size_t block;    // values in a block, at most
  std::size_t window;   // blocks that a worker may have in flight
  std::size_t slots;    // blocks that can be open
  std::size_t history;  // results kept; a multiple of `slots`, so one slot writes each entry
};

struct PartialLayout {
  // Throws an InputError if the job's memory is too small for one slot.
  static PartialLayout of(const JobSettings& job, std::optional<std::size_t> smallest_mtu);

  std::size_t block;
  std::size_t window;
  std::size_t slots;  // the window, or as much of it as the memory holds
};

// The memory needed for each block of the window: a row of sums at a partial, and a row of sums and
// one result at a root.
ByteSize partial_slot_size(std::size_t block, ValueType values);
ByteSize root_slot_size(std::size_t block, ValueType values);

}  // namespace triode
