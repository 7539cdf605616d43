#include "triode/aggregation/roles/handover.hpp"

#include <algorithm>

namespace triode {
namespace {

// One beyond the last block that has a result. The next root starts there, so it can still sum the
// blocks that frozen workers left open.
std::uint64_t end_of_results(const SharedArray<Slot>& slots, const Run& run) {
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < slots.capacity(); ++index) {
    const Slot slot = slots.inspect(index);
    // If the slot's block is open, the last result is that of the block one ring before it.
    const std::uint64_t lap = slot.state == Slot::State::open ? slots.capacity() : 0;
    if (slot.run == run.number && slot.block.seq >= lap)
      end = std::max(end, slot.block.seq - lap + 1);
  }
  return end;
}

bool has_open_block_below(const SharedArray<Slot>& slots, const Run& run, std::uint64_t seq) {
  for (std::size_t index = 0; index < slots.capacity(); ++index) {
    const Slot slot = slots.inspect(index);
    if (slot.run == run.number && slot.state == Slot::State::open && slot.block.seq < seq)
      return true;
  }
  return false;
}

}  // namespace

RootHandover::RootHandover(Chip& chip, const JobSettings& job, const MessageSender& sender,
                           RunMembership& membership)
    : chip_{chip},
      job_{job},
      sender_{sender},
      membership_{membership},
      stretch_{chip.array<Stretch>("stretch", 1)},
      answers_{chip.array<ResumeRecord>("answers", job.workers)} {}

RootHandover::Stretch RootHandover::stretch_of(Thread& thread, const Run& run) {
  return run.stretch > 0 || run.is_halted ? thread.read(stretch_, 0) : Stretch{};
}

Verdict RootHandover::on_resume(PacketThread& thread, const ReceivedMessage& packet, const Run& run,
                                RootHooks& hooks) {
  const Message& message = packet.message;
  thread.update(answers_, message.source.value(), [&](ResumeRecord& answer) {
    const std::uint64_t known = answer.run == run.number ? answer.has_all_below : 0;
    answer = {.run = run.number,
              .stretch = run.stretch,
              .has_all_below = std::max(known, message.block.seq),
              .last_heard = thread.arrival()};
  });
  membership_.readmit(thread, packet);
  // Even a halted root must send the current settings to a worker that lacks them, because open
  // blocks are waiting for that worker.
  if (!run.is_halted || message.block.generation < run.stretch) {
    on_informed(thread, message.source);
    membership_.send_terms(thread, packet, run, hooks);
  }
  if (run.is_halted) {
    sender_.send(thread, packet.origin,
                 pack_halt(thread, run.epoch, run.stretch, stretch_of(thread, run).end_seq));
  }
  return consume();
}

void RootHandover::on_informed(Thread& thread, Rank rank) {
  thread.update(stretch_, 0,
                [&](Stretch& stretch) { stretch.uninformed = stretch.uninformed - RankSet{rank}; });
}

void RootHandover::remind(PacketThread& thread, const ReceivedMessage& packet, const Run& run) {
  const bool may_be_lost = packet.message.resent || packet.message.kind == MessageKind::draw;
  if (run.stretch == 0 || !may_be_lost || packet.message.relays > 0) return;
  const ResumeRecord answer = thread.read(answers_, packet.message.source.value());
  if (answer.run == run.number && answer.stretch == run.stretch) return;
  sender_.send(thread, packet.origin,
               pack_halt(thread, run.epoch, run.stretch - 1, stretch_of(thread, run).first_seq));
}

DrainStatus RootHandover::halt(const SharedArray<Slot>& slots, Duration patience,
                               const RootHooks& hooks) {
  DrainStatus drain;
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
    stretch.end_seq = std::max(stretch.first_seq, hooks.end_of_work(run.number));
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
    drain = drain_status(thread, run, stretch.end_seq, patience);
    drain.handover = {.epoch = run.epoch,
                      .block = run.block,
                      .stretch = run.stretch,
                      .next_seq = std::max(stretch.first_seq, end_of_results(slots, run))};
    drain.abandons_blocks = has_open_block_below(slots, run, drain.handover.next_seq);
  });
  drain.is_settled = earlier_threads_.expired();
  return drain;
}

DrainStatus RootHandover::drain_status(Thread& thread, const Run& run, std::uint64_t end,
                                       Duration patience) {
  DrainStatus drain;
  for (std::size_t rank = 0; rank < job_.workers; ++rank) {
    const ResumeRecord answer = thread.read(answers_, rank);
    const bool has_answered = answer.run == run.number && answer.last_heard >= halted_at_;
    if (has_answered && answer.has_all_below >= end) continue;
    const bool is_silent = thread.now() - std::max(answer.last_heard, halted_at_) >= patience;
    (is_silent ? drain.silent : drain.behind).insert(Rank{rank});
  }
  membership_.send_to(thread, drain.behind | drain.silent,
                      pack_halt(thread, run.epoch, run.stretch, end));
  return drain;
}

void RootHandover::resume() {
  chip_.control([&](Thread& thread) {
    if (!membership_.latest_run().is_halted) return;
    thread.update(stretch_, 0, [](Stretch& stretch) { stretch.end_seq = Stretch{}.end_seq; });
    membership_.change_run(thread, [](Run& run) {
      run.is_halted = false;
      ++run.stretch;
    });
  });
}

void RootHandover::take_over(const HandoverState& handover, RootHooks& hooks) {
  if (handover.epoch == Epoch{}) return;
  chip_.control([&](Thread& thread) {
    thread.write(stretch_, 0,
                 {.first_seq = handover.next_seq, .uninformed = RankSet::first(job_.workers)});
    membership_.change_run(thread, [&](Run& run) {
      run.begin_next(handover.epoch, handover.block);
      run.stretch = handover.stretch + 1;
    });
    hooks.on_run_start(thread);
  });
}

MessageSender::EncodedMessage RootHandover::pack_halt(Thread& thread, Epoch epoch,
                                                      std::uint32_t stretch,
                                                      std::uint64_t seq) const {
  return sender_.pack(
      thread, {.kind = MessageKind::halt, .job = job_.id, .epoch = epoch, .block = {.seq = seq}},
      Halt{.stretch = stretch});
}

Verdict Redirect::answer(PacketThread& thread, const ReceivedMessage& packet,
                         const MessageSender& sender) const {
  const Message& question = packet.message;
  const bool is_joining = question.kind == MessageKind::join || question.kind == MessageKind::probe;
  if (!is_joining && question.epoch != handover.epoch) {
    sender.refuse(thread, packet, {.reason = Refusal::Reason::other_run});
    return drop("wrong_epoch");
  }
  const Message halt{.kind = MessageKind::halt,
                     .job = question.job,
                     .epoch = question.epoch,
                     .block = {.seq = is_joining ? question.block.seq : handover.next_seq}};
  sender.send(thread, packet.origin, sender.pack(thread, halt, Halt{handover.stretch, root}));
  return consume();
}

}  // namespace triode
