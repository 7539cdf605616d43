// lightning: answers inference requests that come over UDP, and bridges all else.
//
// A request's thread hands it to the photonic datapath, which stands beside the chip and serves one
// request at a time, in order of arrival. The answer leaves when the datapath's cycles have passed.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "triode/chip/programs/bridge.hpp"
#include "triode/photonics/lightning/wire.hpp"

namespace triode::photonics {

struct LightningSettings {
  static constexpr std::size_t max_models = 256;

  // The noise depends only on the seed and the id, so a retransmitted request gets the same answer.
  [[nodiscard]] KeyedRng noise_for(RequestId id) const { return KeyedRng{seed, id.value()}; }

  std::uint16_t udp_port = default_inference_port;
  DatapathSettings datapath;
  Duration longest_wait = std::chrono::milliseconds{100};  // for the datapath
  std::uint64_t seed = 1;
  std::map<std::string, std::shared_ptr<const DenseModel>> models;
};

class Lightning final : public Program {
 public:
  // Throws an InputError if the switch has no address.
  Lightning(Chip& chip, const BridgeSettings& bridge, const LightningSettings& settings);

  Verdict on_packet(PacketThread& thread) override;

 private:
  // A request, and the way back to its client.
  struct Call {
    PacketThread& thread;
    Route back;
    Request request;
  };

  Verdict serve(const Call& call);
  Verdict answer(const Call& call, const DenseModel& model);
  static Verdict reject(const Call& call, Rejection rejection, DropReason reason);
  [[nodiscard]] std::string model_names() const;

  Chip& chip_;
  LightningSettings settings_;
  SwitchAddress address_;
  Bridge bridge_;
  Datapath datapath_;
  SharedArray<Duration::rep> free_at_;  // when the datapath is next free, in ns since 1970
  Counter answers_;
  Counter cycles_;
};

}  // namespace triode::photonics
