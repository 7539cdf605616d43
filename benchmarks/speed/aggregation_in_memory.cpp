// aggregation_in_memory switch|bare BLOCKS prints how many values a second are summed, from the
// frames of four workers with tensors of so many blocks. `switch` gives the frames to a default
// job, and takes its results; `bare` only swaps and adds their values. Making the frames is not
// timed.
#include <fmt/format.h>

#include <deque>
#include <span>

#include "triode/aggregation/worker/core.hpp"
#include "triode/emu_core/memory/vector_math.hpp"
#include "triode/node/programs/catalogue.hpp"
#include "triode/node/switch/switch_node.hpp"

namespace triode {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t workers = 4;
constexpr std::size_t block_values = 1024;
constexpr std::size_t burst = 15;  // the blocks that one send with segment offload carries
// Enough to fill the job's history before the clock starts, and then as many again.
constexpr std::size_t blocks_in_a_stage = 96'000;
constexpr float sum_of_ranks = 1 + 2 + 3 + 4;

// A worker at a port. Its real protocol joins the job; then its frames are made here, in advance.
class Sender final : public PortDevice, public Outbox {
 public:
  Sender(SwitchNode& node, FramePool& frames, Rank rank)
      : frames_{frames},
        rank_{rank},
        emulated_{node.add_port(port(), "")},
        root_{node.config().core.address.value_or(SwitchAddress{})},
        core_{{.root = root_.ip,
               .job = JobId{1},
               .rank = rank,
               .nonce = rank.value() + 1,
               .mtu = 9000,
               .receive_buffer = mebibytes(16),
               .deadline = 1min},
              Time{}} {
    emulated_.plug(*this);
  }

  // Returns whether it has joined.
  bool go_on_joining(Time now) {
    core_.poll(now, *this);
    if (const auto& failure = core_.failure()) throw RunError{failure->what()};
    for (Frame& frame : std::exchange(outbox_, {})) emulated_.receive(port(), std::move(frame));
    emulated_.end_batch();
    return core_.terms() != nullptr;
  }

  void make_tensor(std::size_t blocks) {
    const std::vector<float> values(block_values, static_cast<float>(rank_.value() + 1));
    tensor_.resize(blocks);
    for (Payload& block : tensor_) {
      block = frames_.payload(block_values * bytes_per_value);
      copy_swapping_words(block.bytes_to_fill(), bytes_of(std::span{values}));
    }
  }

  void make_frames(std::uint32_t generation) {
    outbox_.clear();
    for (std::uint32_t index = 0; index < tensor_.size(); ++index) {
      queue({.job = JobId{1},
             .source = rank_,
             .epoch = epoch_,
             .block = {.seq = (generation * tensor_.size()) + index,
                       .tensor_length = (tensor_.size() * block_values) & max_tensor_length,
                       .generation = generation,
                       .index = index},
             .ranks = RankSet{rank_},
             .value_count = block_values},
            tensor_[index]);
    }
  }

  [[nodiscard]] std::span<Frame> burst_at(std::size_t first) {
    return std::span{outbox_}.subspan(first, std::min(burst, outbox_.size() - first));
  }

  void deliver(std::span<Frame> frames) {
    for (Frame& frame : frames) emulated_.receive(port(), std::move(frame));
    emulated_.end_batch();
  }

  Refused send(Frame frame) override {
    if (core_.terms() != nullptr) {
      ++results;
      last_sums = frame.payload();
    } else if (const auto framed = FramedMessage::in(frame)) {
      epoch_ = framed->message.epoch;
      core_.receive({.message = framed->message, .values = frame.payload().bytes()}, Time{});
    }
    return std::nullopt;
  }
  [[nodiscard]] std::optional<std::size_t> mtu() const override { return 9000; }

  MutableBytes add(Ipv4Address /*to*/, const Message& message) override {
    Payload body = frames_.payload(message.values_size());
    const MutableBytes place = body.bytes_to_fill();
    queue(message, std::move(body));
    return place;
  }

  std::size_t results = 0;
  Payload last_sums;

 private:
  [[nodiscard]] Port port() const { return Port{rank_.value() + 1}; }

  void queue(const Message& message, Payload body) {
    const Ipv4Address own{{10, 0, 0, static_cast<std::uint8_t>(port().value())}};
    const Route route{.from = {.mac = MacAddress::derived_from(own), .ip = own, .udp_port = 50'000},
                      .to = {.mac = root_.mac, .ip = root_.ip, .udp_port = default_udp_port}};
    outbox_.push_back(make_datagram(frames_, route, encode_header(message), std::move(body),
                                    encode_trailer(message)));
  }

  FramePool& frames_;
  Rank rank_;
  EmulatedPort& emulated_;
  SwitchAddress root_;
  WorkerCore core_;
  Epoch epoch_;
  std::vector<Payload> tensor_;
  std::vector<Frame> outbox_;
};

// Gives `take` whole tensors' bursts, in turn from each sender, and returns the values a second.
template <class Take>
double rate_of(std::deque<Sender>& senders, std::size_t blocks, const Take& take) {
  const std::size_t generations = (blocks_in_a_stage / blocks) + 1;
  std::chrono::duration<double> taken{};
  for (std::uint32_t generation = 0; generation < 2 * generations; ++generation) {
    for (Sender& sender : senders) sender.make_frames(generation);
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t first = 0; first < blocks; first += burst) {
      for (Sender& sender : senders) take(sender, sender.burst_at(first));
    }
    if (generation >= generations) taken += std::chrono::steady_clock::now() - start;
  }
  return static_cast<double>(generations * blocks * workers * block_values) / taken.count();
}

double rate_of_bare_add(std::deque<Sender>& senders, std::size_t blocks) {
  std::vector<std::array<float, block_values>> sums(burst);
  return rate_of(senders, blocks, [&](Sender& /*sender*/, std::span<Frame> frames) {
    for (std::size_t i = 0; i < frames.size(); ++i) {
      add_from_network(sums[i], frames[i].payload().bytes());
    }
  });
}

double rate_of_switch(std::deque<Sender>& senders, std::size_t blocks) {
  std::size_t sent = 0;
  const double rate = rate_of(senders, blocks, [&](Sender& sender, std::span<Frame> frames) {
    sender.deliver(frames);
    sent += frames.size();
  });
  for (const Sender& sender : senders) {
    if (sender.results != sent / workers ||
        std::bit_cast<float>(load_word(sender.last_sums.bytes(), 0)) != sum_of_ranks) {
      throw RunError{"a result is missing or wrong"};
    }
  }
  return rate;
}

double measure(std::string_view method, std::size_t blocks) {
  const SwitchConfig config = load_switch_config(
      {.overrides = {"switch.address=10.0.0.254", fmt::format("job.workers={}", workers),
                     fmt::format("job.block={}", block_values)}});
  VirtualClock clock;
  FramePool frames;
  std::deque<Sender> senders;
  SwitchNode node{clock, frames, config, {}};
  for (std::size_t rank = 0; rank < workers; ++rank) {
    senders.emplace_back(node, frames, Rank{rank}).make_tensor(blocks);
  }
  node.start();
  for (std::size_t joined = 0; joined < workers; clock.run_for(1ms)) {
    joined = 0;
    for (Sender& sender : senders) joined += sender.go_on_joining(clock.now()) ? 1U : 0U;
  }
  return method == "bare" ? rate_of_bare_add(senders, blocks) : rate_of_switch(senders, blocks);
}

}  // namespace
}  // namespace triode

int main(int count, char** arguments) {
  try {
    const std::span words{arguments, static_cast<std::size_t>(count)};
    const std::size_t blocks = words.size() == 3 ? std::stoul(words[2]) : 0;
    if (blocks == 0) throw triode::InputError{"give switch or bare, and a number of blocks"};
    fmt::print("{}\n", triode::measure(words[1], blocks));
    return 0;
  } catch (const std::exception& error) {
    triode::log_note(std::string{"error: "} + error.what());
    return 1;
  }
}
