#include "triode/tools/sim/requester.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace triode {
namespace {

using namespace std::chrono_literals;
using Errand = Requester::Errand;

// What both kinds of errand are given.
struct Brief {
  [[nodiscard]] Dice dice_for(std::uint32_t number) const {
    return Dice{scenario.seed, index, number};
  }
  [[nodiscard]] const RequestFlow& flow() const { return scenario.computing.flows[index]; }

  void transmit(Host::Ends ends, Bytes payload) const {
    Host& host = fabric.host(flow().from);
    ends.to = scenario.topology().address(flow().to).ip;
    host.transmit(ends, {}, host.frames().payload(payload), {});
  }

  [[nodiscard]] std::uint16_t listen(NodeId host, const std::function<void(Bytes)>& receive) const {
    return fabric.host(host).listen([receive](const Frame& frame, const DatagramView& view) {
      receive(frame.slice(view.payload_offset(), view.payload_size()).bytes());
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
        port_{brief_.listen(brief_.flow().from, std::bind_front(&ModelErrand::receive, this))} {}

  void send(std::uint32_t number) override {
    const std::vector<std::uint8_t> input = input_of(number);
    brief_.transmit({.own_port = port_, .their_port = settings_.udp_port},
                    photonics::Request{photonics::RequestId{number}, file_.name, input}.encode());
  }

 private:
  [[nodiscard]] std::vector<std::uint8_t> input_of(std::uint32_t number) const {
    std::vector<std::uint8_t> input(file_.model->inputs());
    std::ranges::generate(input, [dice = brief_.dice_for(number)]() mutable {
      return static_cast<std::uint8_t>(dice.next());
    });
    return input;
  }

  void receive(Bytes payload) {
    const auto reply = photonics::Reply::parse(payload);
    const auto* answer = reply ? std::get_if<photonics::Answer>(&reply->content) : nullptr;
    if (!reply || answer == nullptr) return;
    const auto expected =
        reference_.infer(*file_.model, input_of(reply->id.value()), settings_.noise_for(reply->id));
    brief_.report({reply->id.value(), answer->inference.outputs == expected.outputs});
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
        port_{brief_.listen(stream_.to, std::bind_front(&ChainErrand::receive, this))} {}

  void send(std::uint32_t number) override {
    brief_.transmit({.own_port = port_, .their_port = port_, .label = label_},
                    photonics::Parcel{number, values_of(number)}.encode());
  }

 private:
  [[nodiscard]] photonics::Values values_of(std::uint32_t number) const {
    photonics::Values values(stream_.values.front());
    std::ranges::generate(values, [dice = brief_.dice_for(number)]() mutable {
      return photonics::random_value(dice);
    });
    return values;
  }

  void receive(Bytes payload) const {
    const auto [number, values] = photonics::Parcel::decode(payload);
    photonics::Values expected = values_of(number);
    for (const std::size_t operation : stream_.chain) {
      expected = brief_.scenario.computing.fibre.operations[operation].apply(expected);
    }
    brief_.report({number, values == expected});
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
      gaps_{scenario.seed, flow},
      patience_{1s} {
  Brief brief{fabric, scenario, flow, std::bind_front(&Requester::note, this)};
  const Computing& computing = scenario.computing;
  if (const auto* call = std::get_if<RequestFlow::OfModel>(&flow_.purpose)) {
    const ModelFile& file = computing.models[call->index].file;
    errand_ = std::make_unique<ModelErrand>(std::move(brief), file);
    const photonics::LightningSettings& settings =
        fabric.appliances().at(flow_.to).config().lightning;
    patience_ += settings.longest_wait +
                 (2 * settings.datapath.time_of(Cycles{file.model->magnitudes().size()}));
    for (const Topology::Socket& socket : scenario.network.path(flow_.from, flow_.to)) {
      patience_ += 4 * scenario.topology().cables()[socket.cable].delay;
    }
  } else {
    const std::size_t stream = std::get<RequestFlow::OfStream>(flow_.purpose).index;
    errand_ = std::make_unique<ChainErrand>(std::move(brief), stream);
    patience_ += std::chrono::round<Duration>(2 * computing.plan.routes[stream].latency);
  }
  alarm_.set_after(flow_.start);
}

void Requester::send_next() {
  if (outcome_.sent == flow_.count) return;  // patience has run out
  sent_at_.push_back(clock_.now());
  const double gaps = flow_.is_poisson ? -std::log1p(-gaps_.share()) : 1;
  alarm_.set_after(++outcome_.sent == flow_.count
                       ? patience_
                       : std::chrono::round<Duration>(gaps * flow_.interval));
  errand_->send(static_cast<std::uint32_t>(outcome_.sent - 1));
}

void Requester::note(Errand::Result result) {
  outcome_.latencies.push_back(clock_.now() - sent_at_.at(result.number));
  if (!result.is_right) ++outcome_.wrong;
  if (outcome_.latencies.size() == flow_.count) {
    alarm_.cancel();
  } else if (outcome_.sent == flow_.count) {
    alarm_.set_after(patience_);
  }
}

}  // namespace triode
