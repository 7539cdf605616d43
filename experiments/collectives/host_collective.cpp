#include "triode/experiments/collectives/host_collective.hpp"

#include <fmt/format.h>

#include <cstring>

#include "triode/emu_core/time/quantities.hpp"

namespace triode {
namespace {

// A parameter server's pieces have these stages. Those of a ring count their hops from 0.
constexpr std::uint16_t to_server = 0;
constexpr std::uint16_t from_server = 1;
// A peer that has answered none of so many has finished and gone.
constexpr std::size_t probes_before_leaving = 20;

std::uint32_t witness_of(Rank rank) {
  return static_cast<std::uint32_t>(KeyedRng{rank.value()}.next());
}

// Calls `use` with the piece's place in the tensor, if that has values.
template <class Use>
void with_place(const TrainingLoop::StartAllReduce& tensor, const TensorChunk& piece,
                const Use& use) {
  std::visit(
      [&]<class Values>(Values values) {
        if constexpr (!std::same_as<Values, std::monostate>)
          use(values.subspan(piece.offset, piece.count));
      },
      tensor.values);
}

// Values travel in the hosts' own byte order, as no switch reads them.
void fill_from(const TrainingLoop::StartAllReduce& tensor, TensorChunk& piece) {
  with_place(tensor, piece, [&](auto place) {
    piece.values.assign(bytes_of(place).begin(), bytes_of(place).end());
  });
}

void add_to(const TrainingLoop::StartAllReduce& tensor, const TensorChunk& piece) {
  with_place(tensor, piece, [&]<class Value>(std::span<Value> place) {
    for (std::size_t i = 0; i < place.size(); ++i) {
      Value value{};
      std::memcpy(&value, &piece.values[i * sizeof value], sizeof value);
      place[i] += value;
    }
  });
}

}  // namespace

HostCollective::HostCollective(Host& host, Setup setup)
    : setup_{std::move(setup)},
      rank_{setup_.streams.rank},
      position_{
          static_cast<std::size_t>(std::ranges::find(setup_.ring, rank_) - setup_.ring.begin())},
      streams_{host, setup_.streams, [this](TensorChunk piece) { on_piece(std::move(piece)); }} {
  host.listen(setup_.streams.peers.at(rank_.value()).port);
  for (const Rank rank : setup_.ring) witness_of_all_ += witness_of(rank);
}

void HostCollective::start(const TrainingLoop::StartAllReduce& call, Time now) {
  const Call& own = calls_.emplace_back(
      Call{.tensor = call, .started = now, .values_missing = workers() > 1 ? call.length : 0});
  // Each begins with the peer after it, so that no two send to the same one at once.
  const std::size_t peers = setup_.kind == Collective::ring ? 1 : workers();
  for (std::size_t distance = 1; distance <= std::min(peers, workers() - 1); ++distance) {
    const std::size_t next = (position_ + distance) % workers();
    send_shard(own, setup_.kind == Collective::ring ? position_ : next, setup_.ring[next]);
  }
  if (auto early = early_.extract(first_call_ + static_cast<std::uint32_t>(calls_.size()) - 1)) {
    for (TensorChunk& piece : early.mapped()) on_piece(std::move(piece));
  }
}

void HostCollective::send_shard(const Call& call, std::size_t shard, Rank to) {
  const std::size_t end = call.tensor.length * (shard + 1) / workers();
  for (std::size_t offset = call.tensor.length * shard / workers(); offset < end;
       offset += setup_.block) {
    TensorChunk piece{.call = first_call_ + static_cast<std::uint32_t>(calls_.size()) - 1,
                      .offset = offset,
                      .count = static_cast<std::uint16_t>(std::min(setup_.block, end - offset)),
                      .witness = witness_of(rank_)};
    fill_from(call.tensor, piece);
    streams_.send(to, std::move(piece));
  }
}

void HostCollective::on_piece(TensorChunk piece) {
  const std::size_t index = piece.call - first_call_;
  if (index >= calls_.size()) {
    early_[piece.call].push_back(std::move(piece));
  } else if (setup_.kind == Collective::ring) {
    pass_round_ring(calls_[index], std::move(piece));
  } else if (piece.stage == to_server) {
    serve_shard(calls_[index], std::move(piece));
  } else {
    take_result(calls_[index], piece);
  }
}

void HostCollective::pass_round_ring(Call& call, TensorChunk piece) {
  const std::size_t hops = piece.stage + 1U;
  if (hops < workers()) {
    add_to(call.tensor, piece);
    fill_from(call.tensor, piece);
    piece.witness += witness_of(rank_);
  }
  if (hops >= workers() - 1) take_result(call, piece);
  if (hops == 2 * (workers() - 1)) return;
  ++piece.stage;
  streams_.send(setup_.ring[(position_ + 1) % workers()], std::move(piece));
}

void HostCollective::serve_shard(Call& call, TensorChunk piece) {
  add_to(call.tensor, piece);
  Call::Sum& sum = call.sums[piece.offset];
  sum.witness += piece.witness;
  if (++sum.contributors < workers()) return;
  piece.stage = from_server;
  piece.witness = sum.witness + witness_of(rank_);
  call.sums.erase(piece.offset);
  fill_from(call.tensor, piece);
  take_result(call, piece);
  for (std::size_t distance = 1; distance < workers(); ++distance)
    streams_.send(setup_.ring[(position_ + distance) % workers()], piece);
}

void HostCollective::take_result(Call& call, const TensorChunk& piece) {
  if (piece.witness != witness_of_all_ || piece.count > call.values_missing) {
    failure_ = fmt::format("in all-reduce {}, the sum at {} does not hold each rank exactly once",
                           piece.call, piece.offset);
    return;
  }
  with_place(call.tensor, piece,
             [&](auto place) { std::ranges::copy(piece.values, bytes_of(place).begin()); });
  call.values_missing -= piece.count;
}

std::optional<Reduction> HostCollective::take_finished() {
  if (calls_.empty() || calls_.front().values_missing > 0) return std::nullopt;
  const std::size_t length = calls_.front().tensor.length;
  calls_.pop_front();
  return Reduction{.generation = first_call_++,
                   .block_size = length,
                   .blocks = {{.contributors = RankSet::first(workers())}},
                   .workers = workers()};
}

void HostCollective::poll(Time now) {
  streams_.poll(now);
  if (calls_.empty() || now < calls_.front().started + setup_.deadline) return;
  failure_ = fmt::format("all-reduce {} had not finished after its `deadline` of {}", first_call_,
                         to_string(setup_.deadline));
}

Time HostCollective::next_poll() const {
  return std::min(streams_.next_poll(),
                  calls_.empty() ? Time::max() : calls_.front().started + setup_.deadline);
}

bool HostCollective::may_leave() const {
  return streams_.is_idle() || streams_.unanswered_probes() >= probes_before_leaving;
}

}  // namespace triode
