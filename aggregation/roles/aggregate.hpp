// aggregate: a bridge that also sums the gradients which are addressed to it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "triode/aggregation/roles/copier.hpp"
#include "triode/aggregation/roles/partial.hpp"
#include "triode/aggregation/roles/root.hpp"
#include "triode/chip/programs/bridge.hpp"

namespace triode {

class Aggregate final : public Program {
 public:
  // The switch must have an address. Throws an InputError.
  Aggregate(Chip& chip, const BridgeSettings& bridge);

  // These work while the switch runs, and touch no other job.

  // Makes this switch the job's root. Throws an InputError.
  Root& add_job(const JobSettings& job);
  // Or one that copies its results, and with an uplink is also one of its partials.
  struct Relay {
    std::unique_ptr<Copier> copier;
    std::unique_ptr<Partial> partial;
  };
  const Relay& add_relay(const JobSettings& job, const SwitchAddress& feeder,
                         const std::optional<Uplink>& uplink);
  // Threads that are at work on the job still finish.
  void remove_job(JobId job);

  // A job's signpost stands until the switch is its root again.
  [[nodiscard]] std::map<JobId, Signpost>& signposts() { return signposts_; }

  Verdict on_packet(PacketThread& thread) override;
  [[nodiscard]] std::optional<std::size_t> segment_size(const Frame& frame,
                                                        const DatagramView& view) const override;

 private:
  void make_room_for(const JobSettings& job);
  [[nodiscard]] bool is_job_port(std::uint16_t udp_port) const;
  [[nodiscard]] bool is_for_us(const DatagramView& view) const;
  [[nodiscard]] const Relay* relay_for(const DatagramView& view, JobId job) const;
  [[nodiscard]] std::optional<Signpost> signpost_for(const DatagramView& view, JobId job) const;
  [[nodiscard]] Courier courier_at(const DatagramView& view) const;
  [[nodiscard]] Root* root_for(const DatagramView& view, JobId job) const;
  Verdict on_datagram(PacketThread& thread, const DatagramView& view);
  void refuse_stranger(PacketThread& thread, const DatagramView& view,
                       Refusal::Reason reason) const;

  Chip& chip_;
  SwitchAddress address_;
  Bridge bridge_;
  // A removed job's port stays, so that its workers are told.
  std::vector<std::uint16_t> udp_ports_{default_udp_port};
  std::array<std::unique_ptr<Root>, max_job_id + 1> roots_;
  std::array<std::shared_ptr<Relay>, max_job_id + 1> relays_;
  std::map<JobId, Signpost> signposts_;
};

}  // namespace triode
