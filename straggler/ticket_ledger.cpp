#include "triode/straggler/ticket_ledger.hpp"

#include <algorithm>

namespace triode {
namespace {

// Hosts are late by this much even when nothing is wrong.
constexpr Duration min_patience = std::chrono::milliseconds{5};
// A ticket that is slow on every rank must be allowed to finish in the end.
constexpr unsigned doublings_for_a_strike = 2;
constexpr unsigned max_strikes = 8;
constexpr unsigned doublings_for_a_transfer = 3;
constexpr unsigned max_doublings_when_idle = 5;
// A rank is refused a ticket only if it is this much slower than usual.
constexpr double clearly_slower = 1.5;
// So that a new root's attempts differ from the old one's.
constexpr unsigned attempts_in_a_stretch = 1024;

constexpr std::uint8_t as_holder(Rank rank) { return static_cast<std::uint8_t>(rank.value() + 1); }

// A pause counts for little, but a lasting change soon shows.
Duration running_mean(Duration mean, Duration sample, int weight) {
  sample = std::max(sample, Duration{1});
  return mean == Duration{} ? sample : mean + ((std::min(sample, 3 * mean) - mean) / weight);
}

}  // namespace

TicketLedger::TicketLedger(RootAggregator& root, SharedArray<DrawRecord> draws)
    : root_{root},
      workers_{root.job().workers},
      draws_{std::move(draws)},
      round_{root.chip().array<Round>("round", 1)},
      history_{root.chip().array<History>("past_rounds", 1)},
      accounts_{root.chip().array<Account>("accounts", workers_)},
      holders_{root.chip().array<PerTicket>("holders", workers_)},
      strikes_{root.chip().array<PerTicket>("strikes", workers_)},
      revoked_{root.chip().array<RankSet>("revoked", 1)},
      speeds_{root.chip().array<Duration>("speeds", workers_)},
      handed_out_{root.chip().array<std::uint64_t>("tickets", workers_ * workers_)},
      revocations_{root.chip().array<std::uint64_t>("revocations", workers_)} {}

TicketLedger::Session::Session(TicketLedger& ledger, Thread& thread, double patience)
    : ledger_{ledger},
      thread_{thread},
      patience_{patience},
      run_{ledger.root_.current_run(thread)},
      round_{thread.read(ledger.round_, 0)},
      history_{thread.read(ledger.history_, 0)} {
  if (round_.run == run_.number) return;
  round_ = {.version = std::uint64_t{run_.stretch} << 40U, .run = run_.number};
  history_ = {};
  thread.clear(ledger.accounts_);
  thread.clear(ledger.speeds_);
}

void TicketLedger::Session::close() {
  thread_.write(ledger_.round_, 0, round_);
  thread_.write(ledger_.history_, 0, history_);
}

TicketLedger::Answer TicketLedger::Session::answer(
    Rank rank, const DrawRecord& record,
    const std::function<std::uint64_t(std::uint32_t generation)>& closed_blocks) {
  using enum Assignment::Kind;
  const auto& [block, draw, heard, its_run] = record;
  Answer reply{
      .assignment = {.version = round_.version, .incarnation = draw.incarnation, .addressee = rank},
      .block = block};
  const auto is_over = [&] {
    return closed_blocks(round_.block.generation) >= round_.end_seq - round_.block.seq;
  };
  const bool rejoins = draw.purpose == Draw::Purpose::rejoin;
  if (!rejoins) {
    const std::uint64_t end = block.seq + draw.blocks;
    if (block.seq < round_.block.seq || end <= ledger_.root_.first_seq(thread_, run_)) {
      reply.assignment.kind = over;
      return reply;
    }
    if (round_.end_seq != 0 && block.seq != round_.block.seq && block.seq != round_.end_seq)
      return reply;
    // A worker draws for a round only once it has every result of the one before.
    if (block.seq >= round_.end_seq && !begin_round(record)) return reply;
  }

  Account account = thread_.read(ledger_.accounts_, rank.value());
  if (account.held > 0 && (rejoins || account.incarnation != draw.incarnation) && !is_over())
    revoke(rank, account);
  account.incarnation = draw.incarnation;
  if (rejoins) {
    thread_.write(ledger_.accounts_, rank.value(), account);
    return answer_rejoin(record, reply);
  }
  if (round_.seals > 0 && is_over()) {
    reply.assignment.kind = over;
    return reply;
  }
  if (account.is_computing && draw.taken == account.version) finish_ticket(rank, account, heard);
  if (!account.is_computing && round_.free > 0 && draw.purpose != Draw::Purpose::take_state &&
      !should_leave_to_faster(rank)) {
    grant(rank, account);
  }
  thread_.write(ledger_.accounts_, rank.value(), account);

  reply.assignment = {.version = account.is_computing ? account.version : round_.version,
                      .incarnation = draw.incarnation,
                      .kind = account.is_computing ? ticket : wait,
                      .owner = account.owner,
                      .index = account.index,
                      .starts_afresh = account.held == 1,
                      .addressee = rank,
                      .transfers_state = round_.transfers_state};
  if (round_.unfinished == 0) reply.assignment.kind = Assignment::Kind::seal;
  if (account.is_computing) reply.revoked = thread_.read(ledger_.revoked_, 0);
  reply.block = round_.block;
  return reply;
}

TicketLedger::Answer TicketLedger::Session::answer_rejoin(const DrawRecord& record, Answer reply) {
  const std::uint32_t earliest = record.block.generation;
  reply.block = round_.block;
  if (earliest != 0 && history_.last_transfer.generation >= earliest) {
    reply.assignment.kind = Assignment::Kind::transfer;
    reply.block = history_.last_transfer;
  } else if (earliest != 0) {
    history_.state_is_wanted = true;
  }
  return reply;
}

// A halted job hands out no new work, so that it moves to its new plan between two rounds.
bool TicketLedger::Session::begin_round(const DrawRecord& record) {
  if (run_.is_halted) return false;
  const bool transfers_state = record.draw.purpose != Draw::Purpose::gradients;
  // A transfer's first round carries only its size.
  if (transfers_state && record.block.tensor_length == 1) {
    history_.last_transfer = record.block;
    history_.state_is_wanted = false;
  }
  round_ = {.block = record.block,
            .end_seq = record.block.seq + record.draw.blocks,
            .version = round_.version,
            .run = round_.run,
            .transfers_state = transfers_state};
  round_.free = round_.unfinished = static_cast<std::uint16_t>(owners() * tickets_each());
  thread_.clear(ledger_.accounts_);
  thread_.clear(ledger_.holders_);
  thread_.clear(ledger_.strikes_);
  thread_.clear(ledger_.revoked_);
  return true;
}

void TicketLedger::Session::finish_ticket(Rank rank, Account& account, Time finished) {
  account.is_computing = false;
  if (!round_.transfers_state) {
    const Duration taken = finished - account.granted;
    history_.usual = running_mean(history_.usual, taken, 32);
    thread_.update(ledger_.speeds_, rank.value(),
                   [&](Duration& own) { own = running_mean(own, taken, 8); });
  }
  if (--round_.unfinished == 0) seal();
}

void TicketLedger::Session::seal() {
  ++round_.version;
  const unsigned number = 1 + (round_.seals++ % (attempts_in_a_stretch - 1));
  round_.block.attempt =
      static_cast<std::uint16_t>((run_.stretch * attempts_in_a_stretch) + number);
  Seal& made = effects_.seal.emplace(
      Seal{.run = run_.number,
           .generation = round_.block.generation,
           .attempt = round_.block.attempt,
           .calls_for_state = history_.state_is_wanted && !round_.transfers_state});
  ++walks_;
  for (std::size_t owner = 0; owner < owners(); ++owner) {
    const PerTicket holders = thread_.read(ledger_.holders_, owner);
    std::size_t given_up = 0;
    for (const std::uint8_t holder : std::span{holders}.first(tickets_each())) {
      made.ranks.insert(Rank{holder - 1});
      given_up += holder == as_holder(Rank{owner}) ? 0 : 1;
    }
    if (!round_.transfers_state && 4 * given_up >= tickets_each())
      effects_.stragglers.insert(Rank{owner});
  }
  effects_.wakes_others = true;
}

// A slow rank that took one of the last tickets would hold up everyone. If the others are overdue
// after all, a later draw gets it.
bool TicketLedger::Session::should_leave_to_faster(Rank rank) {
  if (round_.transfers_state || round_.free >= ledger_.workers_) return false;
  const Duration own = thread_.read(ledger_.speeds_, rank.value());
  if (own <= clearly_slower * history_.usual) return false;
  const Time now = thread_.now();
  std::size_t sooner = 0;
  ++walks_;
  for (std::size_t other = 0; other < ledger_.workers_; ++other) {
    const Account account = thread_.read(ledger_.accounts_, other);
    if (!account.is_computing || other == rank.value()) continue;
    const Duration usual = thread_.read(ledger_.speeds_, other);
    const bool is_overdue = now > account.granted + (2 * usual);
    if (!is_overdue && std::max(now, account.granted + usual) + usual < now + own) ++sooner;
  }
  return sooner >= round_.free;
}

std::size_t TicketLedger::Session::free_in(const PerTicket& holders) const {
  return static_cast<std::size_t>(std::ranges::count(std::span{holders}.first(tickets_each()), 0));
}

Rank TicketLedger::Session::owner_to_take_from(Rank rank) {
  if (rank.value() < owners() && free_in(thread_.read(ledger_.holders_, rank.value())) > 0)
    return rank;
  std::pair<std::size_t, Rank> most_left;
  ++walks_;
  for (std::size_t owner = 0; owner < owners(); ++owner)
    most_left = std::max(most_left, {free_in(thread_.read(ledger_.holders_, owner)), Rank{owner}});
  return most_left.second;
}

// An owner works from the front, so that it can load ahead, and others take from the back.
void TicketLedger::Session::grant(Rank rank, Account& account) {
  account.owner = owner_to_take_from(rank);
  account.index = thread_.update(ledger_.holders_, account.owner.value(), [&](PerTicket& holders) {
    const int stride = account.owner == rank ? 1 : -1;
    auto index = static_cast<std::uint8_t>(account.owner == rank ? 0 : tickets_each() - 1);
    while (holders.at(index) != 0) index = static_cast<std::uint8_t>(index + stride);
    holders.at(index) = as_holder(rank);
    return index;
  });
  account.version = ++round_.version;
  account.granted = thread_.now();
  account.is_computing = true;
  ++account.held;
  --round_.free;
  if (!round_.transfers_state)
    thread_.add(ledger_.handed_out_, (rank.value() * ledger_.workers_) + account.owner.value(), 1);
}

RankSet TicketLedger::Session::idle_ranks() {
  RankSet idle;
  ++walks_;
  for (std::size_t rank = 0; rank < ledger_.workers_; ++rank) {
    const auto [block, draw, heard, its_run] = thread_.read(ledger_.draws_, rank);
    if (its_run != run_.number || block.seq != round_.block.seq ||
        draw.purpose > Draw::Purpose::give_state || thread_.now() - heard >= max_silence_when_idle)
      continue;
    // The draw of a revoked rank is older than the ticket that it stalled on.
    const Account account = thread_.read(ledger_.accounts_, rank);
    if (!account.is_computing && heard > account.granted) idle.insert(Rank{rank});
  }
  return idle;
}

Duration TicketLedger::Session::patience_for(const Account& account) {
  const Duration usual =
      history_.usual == Duration{}
          ? first_patience
          : std::max(std::chrono::round<Duration>(patience_ * history_.usual), min_patience);
  if (!account.is_computing) {
    const unsigned earlier_seals = std::max<unsigned>(round_.seals, 1) - 1;
    const Duration least = max_silence_when_idle;
    return std::max(history_.usual == Duration{} ? least : usual, least) *
           (1U << std::min(earlier_seals, max_doublings_when_idle));
  }
  const unsigned strikes = thread_.read(ledger_.strikes_, account.owner.value()).at(account.index);
  return usual * (1U << ((strikes * doublings_for_a_strike) +
                         (round_.transfers_state ? doublings_for_a_transfer : 0)));
}

// A worker that has missed its ticket asks again, so it is not silent. Nor is one whose draws queue
// behind its contributions, while those still close blocks.
void TicketLedger::Session::revoke_if_silent(Rank rank, Time last_result) {
  Account account = thread_.read(ledger_.accounts_, rank.value());
  if (account.held == 0) return;
  const Time last_sign = std::max({thread_.read(ledger_.draws_, rank.value()).heard,
                                   account.granted, account.is_computing ? Time{} : last_result});
  if (thread_.now() - last_sign <= patience_for(account)) return;
  if (account.is_computing) {
    thread_.update(ledger_.strikes_, account.owner.value(), [&](PerTicket& strikes) {
      if (strikes.at(account.index) < max_strikes) ++strikes.at(account.index);
    });
  }
  revoke(rank, account);
  thread_.write(ledger_.accounts_, rank.value(), account);
}

// The finished tickets go back too, as their gradients are in that rank's memory.
void TicketLedger::Session::revoke(Rank rank, Account& account) {
  ++walks_;
  for (std::size_t owner = 0; owner < owners(); ++owner) {
    thread_.update(ledger_.holders_, owner, [&](PerTicket& holders) {
      std::ranges::replace(holders, as_holder(rank), std::uint8_t{0});
    });
  }
  round_.free += account.held;
  round_.unfinished += static_cast<std::uint16_t>(account.held - (account.is_computing ? 1 : 0));
  account.held = 0;
  account.is_computing = false;
  thread_.update(ledger_.revoked_, 0, [&](RankSet& revoked) { revoked.insert(rank); });
  thread_.add(ledger_.revocations_, rank.value(), 1);
  effects_.stragglers.insert(rank);
  effects_.wakes_others = true;
}

}  // namespace triode
