// Public header. Port numbers, a frame's destination, and the reasons for which a frame is dropped.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "triode/emu_core/id.hpp"

namespace triode {

// Ports count from 1.
using Port = Id<struct PortKind>;

inline constexpr std::uint32_t max_ports = 1024;
// Leads to the controller. Floods leave it out. See send_to_controller().
inline constexpr Port controller_port{max_ports + 1};

// Where a frame goes: to one port, or to every port but one.
class Destination {
 public:
  constexpr Destination(Port only) : code_{only.value()} {}
  static constexpr Destination all_but(Port port) {
    Destination others{port};
    others.code_ |= flood;
    return others;
  }
  static constexpr Destination all() { return all_but(Port{0}); }

  [[nodiscard]] constexpr bool is_flood() const { return (code_ & flood) != 0; }
  // The one port, or the one that a flood leaves out.
  [[nodiscard]] constexpr Port port() const { return Port{code_}; }

 private:
  friend class Verdict;

  static constexpr std::uint64_t flood = std::uint64_t{1} << 32U;
  static constexpr std::uint64_t nowhere = flood << 1U;

  constexpr Destination() = default;
  [[nodiscard]] constexpr bool is_nowhere() const { return code_ == nowhere; }

  std::uint64_t code_ = nowhere;  // the port in the low 32 bits, and `flood` or `nowhere` above
};

// Why a frame was dropped: a literal in snake_case, under which reports count it.
class DropReason {
 public:
  consteval DropReason(const char* name) : name_{name} {
    const auto stray = this->name().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_");
    if (this->name().empty() || stray != std::string_view::npos) a_drop_reason_is_in_snake_case();
  }

  [[nodiscard]] constexpr std::string_view name() const { return name_; }

 private:
  friend class Refused;

  constexpr DropReason() = default;
  // Never defined: a call to it makes the compiler quote its name.
  static void a_drop_reason_is_in_snake_case();

  const char* name_ = nullptr;
};

// An optional DropReason. The packet path returns several of these for each frame, and GCC returns
// a std::optional through memory, which stalls the processor.
class Refused {
 public:
  constexpr Refused() = default;
  constexpr Refused(std::nullopt_t /*none*/) {}
  constexpr Refused(DropReason reason) : reason_{reason} {}

  constexpr explicit operator bool() const { return reason_.name_ != nullptr; }
  constexpr DropReason operator*() const { return reason_; }

 private:
  DropReason reason_;
};

}  // namespace triode
