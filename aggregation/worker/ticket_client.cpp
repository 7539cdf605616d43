#include "triode/aggregation/worker/ticket_client.hpp"

#include <algorithm>
#include <stdexcept>

namespace triode {
namespace {

// The root takes ten of these in silence for a death.
constexpr Duration max_draw_interval = std::chrono::milliseconds{10};
constexpr Duration draw_margin = std::chrono::microseconds{100};
// A worker with no place in the run claims to have every result, so that nobody waits for it.
constexpr BlockId beyond_all_blocks{.seq = std::uint64_t{1} << 62U};

}  // namespace

TicketClient::TicketClient(const WorkerSetup& setup, BlockExchange& exchange,
                           std::uint32_t incarnation, Duration round_trip)
    : setup_{setup},
      exchange_{exchange},
      incarnation_{incarnation},
      min_draw_interval_{
          std::min((2 * round_trip) + draw_margin + (4 * setup.timer_slack), max_draw_interval)} {
  if (incarnation != 0) lose_place({});
}

void TicketClient::draw(Tensor gradient, bool starts_from_rank_0, Time now) {
  if (is_waiting_) throw std::logic_error{"a draw is in progress already"};
  if (owes_state_) throw std::logic_error{"give the training state before the next draw"};
  if (round_ && phase_ == Phase::gradients && !gradient.is_like(round_->sums))
    throw std::invalid_argument{"every draw of a step takes the same gradient"};
  if (!gradient_ && starts_from_rank_0 && phase_ == Phase::gradients) {
    phase_ = Phase::state_size;
    has_state_ = setup_.rank == Rank{0};
  }
  gradient_ = gradient;
  is_waiting_ = true;
  last_progress_ = now;
  draw_soon(now);
  advance(now);
}

void TicketClient::give_state(std::vector<std::uint8_t> bytes) {
  if (!owes_state_) throw std::logic_error{"nobody has asked for the training state"};
  if (bytes.size() > SavedState::max_bytes)
    throw std::invalid_argument{"the training state can take at most 32 GiB"};
  owes_state_ = false;
  if (round_)
    encode_state(*round_, saved_.emplace(SavedState{.step = step_, .bytes = std::move(bytes)}));
}

void TicketClient::advance(Time now) {
  while (is_waiting_ && phase_ != Phase::rejoining) {
    Round& round = round_ ? *round_ : begin_round(now);
    if (!round.is_submitted && exchange_.next_call_has_begun()) submit(round, now);
    auto call = exchange_.calls().take_finished();
    if (!call) return;
    conclude_round(std::move(*call), now);
  }
}

TicketClient::Round& TicketClient::begin_round(Time now) {
  const std::vector<std::uint32_t> zeros(phase_ == Phase::state ? state_length_ : 1);
  const Tensor sums = phase_ == Phase::gradients && gradient_
                          ? step_sums_.like(*gradient_)
                          : state_sums_.of_words(zeros, exchange_.terms().values);
  draw_soon(now);
  return round_.emplace(Round{.block = {.seq = exchange_.calls().next_seq(),
                                        .tensor_length = sums.length() & max_tensor_length,
                                        .generation = exchange_.calls().next_generation()},
                              .sums = sums});
}

void TicketClient::submit(Round& round, Time now) {
  if (!std::exchange(round.is_submitted, true)) exchange_.submit(round.sums, CallMode::listen, now);
}

void TicketClient::conclude_round(AllReduceCall call, Time now) {
  round_.reset();
  seal_to_announce_.reset();
  last_progress_ = now;
  if (phase_ == Phase::state_size) {
    state_length_ = SavedState::length_for(state_sums_.words().front());
    phase_ = Phase::state;
  } else if (phase_ == Phase::state) {
    conclude_transfer(now);
  } else {
    if (gradient_) gradient_->copy_from(call.tensor);
    if (call.calls_for_state) phase_ = Phase::state_size;
    call.reduction.micro_batches = exchange_.terms().workers * exchange_.terms().micro_batches;
    end_waiting({.kind = Turn::Kind::apply,
                 .ticket = {.step = step_++},
                 .reduction = std::move(call.reduction)});
  }
}

void TicketClient::conclude_transfer(Time now) {
  auto received = has_state_ ? std::nullopt : SavedState::decode(state_sums_.words());
  phase_ = Phase::gradients;
  saved_.reset();
  state_sums_ = state_sent_ = {};
  if (received) {
    has_state_ = true;
    step_ = received->step;
    end_waiting({.kind = Turn::Kind::load_state,
                 .ticket = {.step = step_},
                 .state = std::move(received->bytes)});
  } else if (!has_state_) {
    lose_place(now);
  }
}

void TicketClient::end_waiting(Turn turn) {
  is_waiting_ = false;
  turn_ = std::move(turn);
}

void TicketClient::lose_place(Time now) {
  exchange_.restart_at(beyond_all_blocks);
  phase_ = Phase::rejoining;
  round_.reset();
  saved_.reset();
  seal_to_announce_.reset();
  has_state_ = false;
  earliest_transfer_ = 0;
  draw_soon(now);
}

void TicketClient::on_assignment(const Datagram& datagram, Time now) {
  const Message& message = datagram.message;
  const auto assignment = Assignment::decode(datagram.values);
  if (!is_waiting_ || !assignment || assignment->incarnation != incarnation_) return;
  if (assignment->version > newest_version_) {
    newest_version_ = assignment->version;
    last_progress_ = now;
  }
  if (phase_ == Phase::rejoining) take_answer_to_rejoin(message, *assignment, now);
  if (!round_ || !message.block.is_same_in_any_attempt(round_->block)) return;

  Round& round = *round_;
  if (assignment->kind == Assignment::Kind::over) {
    submit(round, now);
  } else if (assignment->kind == Assignment::Kind::ticket && assignment->version > taken_) {
    taken_ = assignment->version;
    take_ticket(round, *assignment);
  } else if (assignment->kind == Assignment::Kind::seal && assignment->version > taken_) {
    taken_ = assignment->version;
    take_seal(round, message, now);
  }
  advance(now);
}

void TicketClient::take_answer_to_rejoin(const Message& message, const Assignment& assignment,
                                         Time now) {
  if (earliest_transfer_ == 0) {
    earliest_transfer_ = message.block.generation + 1;
    draw_soon(now);
  } else if (assignment.kind == Assignment::Kind::transfer &&
             message.block.generation >= earliest_transfer_) {
    exchange_.restart_at(message.block);
    phase_ = Phase::state_size;
    advance(now);
  }
}

// The gradient is about to change, so it must no longer be sent under an earlier seal.
void TicketClient::take_ticket(Round& round, const Assignment& assignment) {
  if (round.is_submitted) exchange_.set_source(std::nullopt, 0);
  seal_to_announce_.reset();
  if (phase_ == Phase::gradients) {
    if (assignment.starts_afresh && gradient_) gradient_->clear();
    end_waiting({.ticket = {.step = step_,
                            .owner = assignment.owner,
                            .index = assignment.index,
                            .starts_afresh = assignment.starts_afresh}});
  } else if (saved_) {
    encode_state(round, *saved_);
    next_draw_ = {};
  } else {
    owes_state_ = true;
    end_waiting({.kind = Turn::Kind::save_state, .ticket = {.step = step_}});
  }
}

void TicketClient::encode_state(Round& round, const SavedState& saved) {
  round.state =
      state_sent_.of_words(phase_ == Phase::state_size ? std::vector{saved.announced_size()}
                                                       : saved.encode(state_length_),
                           exchange_.terms().values);
}

void TicketClient::take_seal(Round& round, const Message& seal, Time now) {
  submit(round, now);
  const bool is_in = seal.ranks.contains(setup_.rank);
  const std::optional<Tensor>& own = phase_ == Phase::gradients ? gradient_ : round.state;
  exchange_.set_source(is_in ? own : std::nullopt, seal.block.attempt);
  if (is_in) seal_to_announce_ = seal.ranks;
  next_draw_ = now + max_draw_interval;
  last_change_ = now - (2 * max_draw_interval);
}

// The first draws come quickly, to repair a loss. Later ones mainly show that we are alive.
void TicketClient::poll(Time now, Outbox& outbox) {
  const Ipv4Address parent = exchange_.terms().parent;
  if (const auto ranks = std::exchange(seal_to_announce_, {}); ranks && parent != setup_.root) {
    Message notice = exchange_.message(MessageKind::expect);
    notice.ranks = *ranks;
    outbox.add(parent, notice);
  }
  if (!is_waiting_ || now < next_draw_) return;
  next_draw_ = now + std::clamp((now - last_change_) / 2, min_draw_interval_, max_draw_interval);

  using Purpose = Draw::Purpose;
  Draw body{.taken = taken_, .incarnation = incarnation_, .number = ++draws_};
  if (phase_ != Phase::gradients)
    body.purpose = has_state_ ? Purpose::give_state : Purpose::take_state;
  if (phase_ == Phase::rejoining) body.purpose = Purpose::rejoin;
  if (round_)
    body.blocks =
        static_cast<std::uint32_t>(blocks_in(round_->sums.length(), exchange_.terms().block));
  Message message = exchange_.message(MessageKind::draw);
  message.block = round_ ? round_->block : BlockId{.generation = earliest_transfer_};
  message.value_count = sizeof(Draw::Body) / bytes_per_value;
  std::ranges::copy(body.encode(), outbox.add(setup_.root, message).begin());
}

}  // namespace triode
