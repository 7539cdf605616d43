// What a flow's requests hold, and how a right result is known, with no I/O.
#pragma once

#include "triode/experiments/scenario/scenario.hpp"

namespace triode {

// Values are drawn at random, and each result is checked against what the model or the chain of
// operations gives away from the network.
class RequestContents : public Interface {
 public:
  enum class Grade : std::uint8_t { right, wrong, rejected };
  struct Result {
    std::uint32_t number;
    Grade grade;
  };

  static std::unique_ptr<RequestContents> of(const Scenario& scenario, std::size_t flow);

  [[nodiscard]] virtual std::vector<std::uint8_t> request(std::uint32_t number) const = 0;
  // Nothing, if the payload is no reply.
  virtual std::optional<Result> check(Bytes reply) = 0;

  std::optional<std::uint16_t> udp_port;  // to send to, if it is not the receiver's
  std::optional<MacAddress> label;        // to send to, in place of a host's address
};

}  // namespace triode
