#include "triode/tools/sim/requester.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace triode {
namespace {

using Errand = Requester::Errand;
using Fate = Errand::Fate;

// So that these draws have nothing in common with a job's, or with each other.
constexpr std::uint64_t key_of_values = 0x7661'6C75;
constexpr std::uint64_t key_of_gaps = 0x6761'7073;

// What both kinds of errand are given.
struct Brief {
  [[nodiscard]] Dice dice_for(std::uint32_t number) const {
    return Dice{scenario.seed, key_of_values, index, number};
  }
  [[nodiscard]] const RequestFlow& flow() const { return scenario.computing.flows[index]; }

  void transmit(Host::Ends ends, Bytes payload) const {
    Host& host = fabric.host(flow().from);
    ends.to = scenario.topology().address(flow().to).ip;
    host.transmit(ends, {}, host.frames().payload(payload), {});
  }

  template <class Listener>
  [[nodiscard]] std::uint16_t listen(NodeId host, Listener& listener) const {
    return fabric.host(host).listen([&listener](const Frame& frame, const DatagramView& view) {
      listener.receive(frame.slice(view.payload_offset(), view.payload_size()).bytes());
    });
  }

  VirtualFabric& fabric;
  const Scenario& scenario;
  std::size_t index;  // of the flow
  std::function<void(Errand::Result)> report;
};

class ModelErrand final : public Errand {
 public:
  ModelErrand(Brief brief, const ModelFile& file)
      : brief_{std::move(brief)},
        file_{file},
        settings_{brief_.fabric.appliances().at(brief_.flow().to).config().lightning},
        reference_{settings_.datapath},
        port_{brief_.listen(brief_.flow().from, *this)} {}

  void send(std::uint32_t number) override {
    const std::vector<std::uint8_t> input = input_of(number);
    brief_.transmit({.own_port = port_, .their_port = settings_.udp_port},
                    photonics::Request{photonics::RequestId{number}, file_.name, input}.encode());
  }

  void receive(Bytes payload) {
    const auto reply = photonics::Reply::parse(payload);
    if (reply) brief_.report({reply->id.value(), fate_of(*reply)});
  }

 private:
  [[nodiscard]] std::vector<std::uint8_t> input_of(std::uint32_t number) const {
    std::vector<std::uint8_t> input(file_.model->inputs());
    std::ranges::generate(input, [dice = brief_.dice_for(number)]() mutable {
      return static_cast<std::uint8_t>(dice.next());
    });
    return input;
  }

  Fate fate_of(const photonics::Reply& reply) {
    const auto* answer = std::get_if<photonics::Answer>(&reply.content);
    if (answer == nullptr) return Fate::rejected;
    const auto expected =
        reference_.infer(*file_.model, input_of(reply.id.value()), settings_.noise_for(reply.id));
    return answer->inference.outputs == expected.outputs ? Fate::right : Fate::wrong;
  }

  Brief brief_;
  const ModelFile& file_;
  const photonics::LightningSettings& settings_;
  photonics::Datapath reference_;
  std::uint16_t port_;
};

class ChainErrand final : public Errand {
 public:
  ChainErrand(Brief brief, std::size_t stream)
      : brief_{std::move(brief)},
        stream_{brief_.scenario.computing.fibre.streams[stream]},
        label_{photonics::label_of(stream, 0)},
        port_{brief_.listen(stream_.to, *this)} {}

  void send(std::uint32_t number) override {
    brief_.transmit({.own_port = port_, .their_port = port_, .label = label_},
                    photonics::Parcel{number, values_of(number)}.encode());
  }

  void receive(Bytes payload) const {
    const auto [number, values] = photonics::Parcel::decode(payload);
    photonics::Values expected = values_of(number);
    for (const std::size_t operation : stream_.chain) {
      expected = brief_.scenario.computing.fibre.operations[operation].apply(expected);
    }
    brief_.report({number, values == expected ? Fate::right : Fate::wrong});
  }

 private:
  [[nodiscard]] photonics::Values values_of(std::uint32_t number) const {
    photonics::Values values(stream_.values.front());
    std::ranges::generate(values, [dice = brief_.dice_for(number)]() mutable {
      return photonics::random_value(dice);
    });
    return values;
  }

  Brief brief_;
  const photonics::Stream& stream_;
  MacAddress label_;
  std::uint16_t port_;
};

}  // namespace

Requester::Requester(Clock& clock, VirtualFabric& fabric, const Scenario& scenario,
                     std::size_t flow)
    : clock_{clock},
      flow_{scenario.computing.flows[flow]},
      gaps_{scenario.seed, key_of_gaps, flow} {
  Brief brief{fabric, scenario, flow, std::bind_front(&Requester::note, this)};
  if (const auto* call = std::get_if<RequestFlow::OfModel>(&flow_.purpose)) {
    errand_ = std::make_unique<ModelErrand>(std::move(brief),
                                            scenario.computing.models[call->index].file);
  } else {
    errand_ = std::make_unique<ChainErrand>(std::move(brief),
                                            std::get<RequestFlow::OfStream>(flow_.purpose).index);
  }
  alarm_.set_after(flow_.start);
}

void Requester::send_next() {
  if (outcome_.sent == flow_.count) return;  // the deadline has passed
  sent_at_.push_back(clock_.now());
  const double gaps = flow_.is_poisson ? -std::log1p(-gaps_.share()) : 1;
  alarm_.set_after(++outcome_.sent == flow_.count
                       ? flow_.deadline
                       : std::chrono::round<Duration>(gaps * flow_.interval));
  errand_->send(static_cast<std::uint32_t>(outcome_.sent - 1));
}

void Requester::note(Errand::Result result) {
  if (has_ended()) return;
  if (result.fate == Fate::rejected) {
    ++outcome_.rejected;
  } else {
    outcome_.latencies.push_back(clock_.now() - sent_at_.at(result.number));
  }
  if (result.fate == Fate::wrong) ++outcome_.wrong;
  if (outcome_.latencies.size() + outcome_.rejected == flow_.count) {
    alarm_.cancel();
  } else if (outcome_.sent == flow_.count) {
    alarm_.set_after(flow_.deadline);
  }
}

}  // namespace triode
