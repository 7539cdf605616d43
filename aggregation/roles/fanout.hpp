// The way down for results.
//
// A worker whose feeder is a copier subscribes there, and each copier passes on the ranks that
// have subscribed to it. So every node learns its branches, and learns them again after a restart,
// as workers subscribe anew whenever a result is overdue.
#pragma once

#include "triode/aggregation/roles/courier.hpp"
#include "triode/chip/chip.hpp"

namespace triode {

class Fanout : Pinned {
 public:
  Fanout(Chip& chip, const Courier& courier);

  void subscribe(Thread& thread, const Received& subscription);

  // Sends one copy down each branch that leads to any of `ranks`. Returns those that have none.
  RankSet send(Thread& thread, Epoch epoch, const RankSet& ranks, const Courier::Parcel& parcel);

 private:
  struct Branch {
    RankSet ranks;
    Origin origin;
    Epoch epoch;
  };

  const Courier& courier_;
  SharedArray<Branch> branches_;  // by rank
};

}  // namespace triode
