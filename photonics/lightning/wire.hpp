// Inference requests and their replies, each one UDP datagram. docs/reference/lightning.md has the
// format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "triode/emu_core/id.hpp"
#include "triode/photonics/datapath/datapath.hpp"

namespace triode::photonics {

inline constexpr std::uint16_t default_inference_port = 12'001;
inline constexpr std::size_t max_model_name = 64;

// The client's own number for a request. With the switch's seed, it decides the noise.
using RequestId = Id<struct RequestKind>;
using Datagram = std::vector<std::uint8_t>;

// A view into a datagram.
struct Request {
  static std::size_t size_for(std::string_view model, std::size_t inputs);
  static std::optional<Request> parse(Bytes datagram);
  [[nodiscard]] Datagram encode() const;

  RequestId id;
  std::string model;
  Bytes input;
};

struct Answer {
  static std::size_t size_for(std::size_t outputs);

  Inference inference;
  Duration computing{};  // the time spent in the datapath
};

struct Rejection {
  enum class Cause : std::uint8_t { unknown_model = 1, wrong_size, busy, answer_too_big };

  Cause cause;
  std::string text;
};

struct Reply {
  static std::optional<Reply> parse(Bytes datagram);
  [[nodiscard]] Datagram encode() const;

  RequestId id;
  std::variant<Answer, Rejection> content;
};

// Makes text from the network safe for a terminal: control characters become '?'.
std::string printable(std::string_view text);

}  // namespace triode::photonics
