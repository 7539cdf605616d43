// Public header.
#pragma once

#include <cstdint>
#include <string_view>

#include "triode/emu_core/id.hpp"

namespace triode {

// Ports count from 1.
using Port = Id<struct PortKind>;

inline constexpr std::uint32_t max_ports = 1024;

// Where a frame goes: to one port, or to every port but one.
class Destination {
 public:
  constexpr Destination(Port only) : port_{only} {}
  static constexpr Destination all_but(Port port) { return {port, true}; }
  static constexpr Destination all() { return all_but(Port{0}); }

  [[nodiscard]] constexpr bool is_flood() const { return is_flood_; }
  // The one port, or the one that a flood leaves out.
  [[nodiscard]] constexpr Port port() const { return port_; }

 private:
  constexpr Destination(Port port, bool is_flood) : port_{port}, is_flood_{is_flood} {}

  Port port_;
  bool is_flood_ = false;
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
  // Never defined: a call to it makes the compiler quote its name.
  static void a_drop_reason_is_in_snake_case();

  const char* name_;
};

}  // namespace triode
