#include "triode/experiments/apps/request_contents.hpp"

#include "triode/experiments/scenario/node_config.hpp"

namespace triode {
namespace {

// So that these draws have nothing in common with a job's.
constexpr std::uint64_t key_of_values = 0x7661'6C75;

class ModelRequests final : public RequestContents {
 public:
  ModelRequests(const Scenario& scenario, std::size_t index)
      : scenario_{scenario}, index_{index}, flow_{scenario.computing.flows[index]} {
    settings_.seed = seed_of(scenario, flow_.to);
    udp_port = settings_.udp_port;
  }

  [[nodiscard]] std::vector<std::uint8_t> request(std::uint32_t number) const override {
    return photonics::Request{photonics::RequestId{number}, file_.name, input_of(number)}.encode();
  }

  std::optional<Result> check(Bytes payload) override {
    const auto reply = photonics::Reply::parse(payload);
    if (!reply) return std::nullopt;
    const std::uint32_t number = reply->id.value();
    const auto* answer = std::get_if<photonics::Answer>(&reply->content);
    if (answer == nullptr) return Result{number, Grade::rejected};
    const auto expected =
        reference_.infer(*file_.model, input_of(number), settings_.noise_for(reply->id));
    return Result{number,
                  answer->inference.outputs == expected.outputs ? Grade::right : Grade::wrong};
  }

 private:
  [[nodiscard]] std::vector<std::uint8_t> input_of(std::uint32_t number) const {
    std::vector<std::uint8_t> input(file_.model->inputs());
    KeyedRng rng{scenario_.seed, key_of_values, index_, number};
    for (std::uint8_t& value : input) value = static_cast<std::uint8_t>(rng.next());
    return input;
  }

  const Scenario& scenario_;
  std::size_t index_;
  const RequestFlow& flow_;
  const ModelFile& file_ =
      scenario_.computing.models[std::get<RequestFlow::OfModel>(flow_.purpose).index].file;
  photonics::LightningSettings settings_ = read_lightning(scenario_.source.table("lightning"));
  photonics::Datapath reference_{settings_.datapath};
};

class ChainRequests final : public RequestContents {
 public:
  ChainRequests(const Scenario& scenario, std::size_t index) : scenario_{scenario}, index_{index} {
    label = photonics::label_of(stream_index_, 0);
  }

  [[nodiscard]] std::vector<std::uint8_t> request(std::uint32_t number) const override {
    return photonics::ComputeRequest{number, values_of(number)}.encode();
  }

  std::optional<Result> check(Bytes payload) override {
    const auto [number, values] = photonics::ComputeRequest::decode(payload);
    photonics::Values expected = values_of(number);
    for (const std::size_t operation : stream_.chain)
      expected = scenario_.computing.fibre.operations[operation].apply(expected);
    return Result{number, values == expected ? Grade::right : Grade::wrong};
  }

 private:
  [[nodiscard]] photonics::Values values_of(std::uint32_t number) const {
    photonics::Values values(stream_.values.front());
    KeyedRng rng{scenario_.seed, key_of_values, index_, number};
    for (auto& value : values) value = photonics::random_value(rng);
    return values;
  }

  const Scenario& scenario_;
  std::size_t index_;
  std::size_t stream_index_ =
      std::get<RequestFlow::OfStream>(scenario_.computing.flows[index_].purpose).index;
  const photonics::RequestStream& stream_ = scenario_.computing.fibre.streams[stream_index_];
};

}  // namespace

std::unique_ptr<RequestContents> RequestContents::of(const Scenario& scenario, std::size_t flow) {
  if (std::holds_alternative<RequestFlow::OfModel>(scenario.computing.flows[flow].purpose))
    return std::make_unique<ModelRequests>(scenario, flow);
  return std::make_unique<ChainRequests>(scenario, flow);
}

}  // namespace triode
