// The `aggregate` program: a bridge that also sums the gradients which are addressed to it. It
// hands each message to the job's root, partial or copier on this switch.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "triode/aggregation/roles/copier.hpp"
#include "triode/aggregation/roles/partial.hpp"
#include "triode/aggregation/roles/root.hpp"

namespace triode {

// Where a burst's messages lie in their datagrams, and what their outer headers say.
struct Envelope {
  std::span<const std::uint8_t, header_size>
      header;          // of the current message, in the thread's head
  std::size_t offset;  // of the message
  std::size_t size;
  std::uint16_t udp_port;
  bool is_marked;
  ReturnAddress origin;
};

class Aggregate final : public Program {
 public:
  // The switch must have an address. Throws an InputError.
  Aggregate(Chip& chip, const BridgeSettings& bridge);

  // The functions that add and remove a job work while the switch runs, and affect no other job.

  // Makes this switch the job's root. Throws an InputError.
  RootAggregator& add_job(const JobSettings& job);
  // The roles of a switch that is not the root: always a copier, and also a partial if it is given
  // an uplink.
  struct Relay {
    std::unique_ptr<ResultCopier> copier;
    std::unique_ptr<PartialAggregator> partial;
  };
  const Relay& add_relay(const JobSettings& job, const SwitchAddress& feeder,
                         const std::optional<Uplink>& uplink);
  // Threads that are at work on the job still finish.
  void remove_job(JobId job);

  // Where each job that was rooted here has moved. An entry stays until the switch is that job's
  // root again.
  [[nodiscard]] std::map<JobId, Redirect>& redirects() { return redirects_; }

  Verdict on_packet(PacketThread& thread) override;
  [[nodiscard]] std::optional<std::size_t> segment_size(const Frame& frame,
                                                        const DatagramView& view) const override;

 private:
  void make_room_for(const JobSettings& job);
  [[nodiscard]] bool is_job_port(std::uint16_t udp_port) const;
  [[nodiscard]] bool is_for_us(const DatagramView& view) const;
  [[nodiscard]] const Relay* relay_for(std::uint16_t udp_port, JobId job) const;
  [[nodiscard]] const Redirect* redirect_for(std::uint16_t udp_port, JobId job) const;
  [[nodiscard]] MessageSender sender_at(std::uint16_t udp_port) const;
  [[nodiscard]] RootAggregator* root_for(std::uint16_t udp_port, JobId job) const;
  Verdict on_datagram(PacketThread& thread, const DatagramView& view);
  ReturnAddress origin_of(PacketThread& thread, const DatagramView& view) const;
  Verdict on_message(PacketThread& thread, const Envelope& envelope);
  void refuse_without_job(PacketThread& thread, const Envelope& envelope,
                          Refusal::Reason reason) const;

  Chip& chip_;
  SwitchAddress address_;
  Bridge bridge_;
  // A removed job's UDP port stays in this list, so that its workers get a refusal.
  std::vector<std::uint16_t> udp_ports_{default_udp_port};
  std::array<std::unique_ptr<RootAggregator>, max_job_id + 1> roots_;
  std::array<std::shared_ptr<Relay>, max_job_id + 1> relays_;
  std::map<JobId, Redirect> redirects_;
};

}  // namespace triode
