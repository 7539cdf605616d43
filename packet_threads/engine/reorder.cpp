#include "triode/packet_threads/engine/reorder.hpp"

namespace triode {

ReorderEngine::Ticket ReorderEngine::admit(Flow flow) {
  const std::size_t index = flow.value() % max_flows;
  if (index >= flows_.size()) flows_.resize(index + 1);
  return {.flow = index, .position = flows_[index].admitted++};
}

void ReorderEngine::finish(Ticket ticket, PacketOutcome& outcome) {
  const std::size_t flow = ticket.flow;
  if (ticket.position != flows_[flow].released) {
    held_.emplace(std::pair{flow, ticket.position}, std::move(outcome));
    return;
  }
  release(outcome.verdict, outcome);
  while (auto next = held_.extract({flow, ++flows_[flow].released}))
    release(next.mapped().verdict, next.mapped());
}

void ReorderEngine::release(Verdict verdict, PacketOutcome& outcome) {
  Egress& egress = environment_.egress;
  if (ChipTiming* timing = environment_.timing) {
    timing->latencies().record(environment_.clock.now() - outcome.arrival);
  }
  if (const auto destination = verdict.destination()) {
    if (const auto refusal = egress.send(*destination, std::move(outcome.packet))) {
      ledger_.dropped.add(*refusal);
    } else {
      ++ledger_.forwarded;
    }
  } else if (const auto reason = verdict.drop_reason()) {
    ledger_.dropped.add(*reason);
  } else {
    ++ledger_.consumed;
  }

  for (OutgoingFrame& emission : outcome.emitted) {
    if (emission.destination) {
      egress.send(*emission.destination, std::move(emission.frame));
    } else {
      egress.add_to_burst(emission.frame);
    }
  }
  outcome.emitted.clear();
}

}  // namespace triode
