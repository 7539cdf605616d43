#include "triode/aggregation/roles/handover.hpp"

#include <algorithm>

namespace triode {
namespace {

// No block from here on has a result, so the next root may sum those that frozen workers left open.
std::uint64_t end_of_results(const SharedArray<Slot>& slots, const Run& run) {
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < slots.capacity(); ++index) {
    const Slot slot = slots.inspect(index);
    // An open block took its slot from the one a lap before.
    const std::uint64_t lap = slot.state == Slot::State::open ? slots.capacity() : 0;
    if (slot.run == run.number && slot.block.seq >= lap)
      end = std::max(end, slot.block.seq - lap + 1);
  }
  return end;
}

std::uint64_t lowest_open(const SharedArray<Slot>& slots, const Run& run) {
  std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
  for (std::size_t index = 0; index < slots.capacity(); ++index) {
    const Slot slot = slots.inspect(index);
    if (slot.run == run.number && slot.state == Slot::State::open)
      lowest = std::min(lowest, slot.block.seq);
  }
  return lowest;
}

}  // namespace

Handover::Handover(Chip& chip, const JobSettings& job, const Courier& courier,
                   Membership& membership)
    : chip_{chip},
      job_{job},
      courier_{courier},
      membership_{membership},
      stretch_{chip.array<Stretch>("stretch", 1)},
      answers_{chip.array<Answer>("answers", job.workers)} {}

Handover::Stretch Handover::stretch_of(Thread& thread, const Run& run) {
  return run.stretch > 0 || run.is_halted ? thread.read(stretch_, 0) : Stretch{};
}

Verdict Handover::on_resume(PacketThread& thread, const Received& packet, const Run& run,
                            Policy& policy) {
  const Message& message = packet.message;
  thread.update(answers_, message.source.value(), [&](Answer& answer) {
    const std::uint64_t known = answer.run == run.number ? answer.has_all_below : 0;
    answer = {.run = run.number,
              .stretch = run.stretch,
              .has_all_below = std::max(known, message.block.seq),
              .last_heard = thread.arrival()};
  });
  membership_.readmit(thread, packet);
  // Even a halted root must give its terms to a worker that lacks them: open blocks wait for it.
  if (!run.is_halted || message.block.generation < run.stretch) {
    on_informed(thread, message.source);
    membership_.send_terms(thread, packet, run, policy);
  }
  if (run.is_halted) {
    courier_.send(thread, packet.origin,
                  notice(thread, run.epoch, run.stretch, stretch_of(thread, run).end_seq));
  }
  return consume();
}

void Handover::on_informed(Thread& thread, Rank rank) {
  thread.update(stretch_, 0,
                [&](Stretch& stretch) { stretch.uninformed = stretch.uninformed - RankSet{rank}; });
}

void Handover::remind(PacketThread& thread, const Received& packet, const Run& run) {
  if (run.stretch == 0 || !packet.message.resent || packet.message.relays > 0) return;
  const Answer answer = thread.read(answers_, packet.message.source.value());
  if (answer.run == run.number && answer.stretch == run.stretch) return;
  courier_.send(thread, packet.origin,
                notice(thread, run.epoch, run.stretch - 1, stretch_of(thread, run).first_seq));
}

Drain Handover::halt(const SharedArray<Slot>& slots, Duration patience) {
  Drain drain;
  chip_.control([&](Thread& thread) {
    if (!membership_.latest_run().is_halted) {
      if (membership_.latest_run().stretch == 0) thread.write(stretch_, 0, {});
      halted_at_ = thread.now();
      const auto token = std::make_shared<int>();
      earlier_threads_ = token;
      chip_.retire(token);
    }
    const Run run = membership_.change_run(thread, [](Run& shared) { shared.is_halted = true; });
    Stretch stretch = thread.read(stretch_, 0);
    stretch.end_seq = stretch.first_seq;
    for (std::size_t index = 0; index < slots.capacity() && run.exists(); ++index) {
      const Slot slot = slots.inspect(index);
      if (slot.run == run.number) stretch.end_seq = std::max(stretch.end_seq, slot.block.seq + 1);
    }
    // An earlier call may have told workers of an end, and they may have sent up to there.
    if (const auto told = thread.read(stretch_, 0).end_seq; told != Stretch{}.end_seq) {
      stretch.end_seq = std::max(stretch.end_seq, told);
    }
    thread.write(stretch_, 0, stretch);
    if (!run.exists()) return;
    drain = call_roll(thread, run, stretch.end_seq, patience);
    drain.baton = {.epoch = run.epoch,
                   .block = run.block,
                   .stretch = run.stretch,
                   .next_seq = std::max(stretch.first_seq, end_of_results(slots, run))};
    drain.abandons_blocks = lowest_open(slots, run) < drain.baton.next_seq;
  });
  drain.is_settled = earlier_threads_.expired();
  return drain;
}

Drain Handover::call_roll(Thread& thread, const Run& run, std::uint64_t end, Duration patience) {
  Drain drain;
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    const Answer answer = thread.read(answers_, rank);
    const bool has_answered = answer.run == run.number && answer.last_heard >= halted_at_;
    if (has_answered && answer.has_all_below >= end) continue;
    const bool is_silent = thread.now() - std::max(answer.last_heard, halted_at_) >= patience;
    (is_silent ? drain.silent : drain.behind).insert(Rank{rank});
  }
  membership_.send_to(thread, drain.behind | drain.silent,
                      notice(thread, run.epoch, run.stretch, end));
  return drain;
}

void Handover::resume() {
  chip_.control([&](Thread& thread) {
    if (!membership_.latest_run().is_halted) return;
    thread.update(stretch_, 0, [](Stretch& stretch) { stretch.end_seq = Stretch{}.end_seq; });
    membership_.change_run(thread, [](Run& run) {
      run.is_halted = false;
      ++run.stretch;
    });
  });
}

void Handover::take_over(const Baton& baton, Policy& policy) {
  if (baton.epoch == Epoch{}) return;
  chip_.control([&](Thread& thread) {
    thread.write(stretch_, 0,
                 {.first_seq = baton.next_seq, .uninformed = RankSet::first(job_.workers)});
    membership_.change_run(thread, [&](Run& run) {
      run.begin_next(baton.epoch, baton.block);
      run.stretch = baton.stretch + 1;
    });
    policy.on_run_start(thread);
  });
}

Courier::Parcel Handover::notice(Thread& thread, Epoch epoch, std::uint32_t stretch,
                                 std::uint64_t seq) const {
  return courier_.pack(
      {.kind = MessageKind::halt, .job = job_.id, .epoch = epoch, .block = {.seq = seq}},
      thread.frames().payload(Halt{.stretch = stretch}.encode()));
}

Verdict Signpost::answer(PacketThread& thread, const Received& packet,
                         const Courier& courier) const {
  const Message& question = packet.message;
  const bool is_joining = question.kind == MessageKind::join || question.kind == MessageKind::probe;
  if (!is_joining && question.epoch != baton.epoch) {
    courier.refuse(thread, packet, {.reason = Refusal::Reason::other_run});
    return drop("wrong_epoch");
  }
  const Message halt{.kind = MessageKind::halt,
                     .job = question.job,
                     .epoch = question.epoch,
                     .block = {.seq = is_joining ? question.block.seq : baton.next_seq}};
  const Halt::Body body = Halt{.stretch = baton.stretch, .root = root}.encode();
  courier.send(thread, packet.origin, courier.pack(halt, thread.frames().payload(body)));
  return consume();
}

}  // namespace triode
