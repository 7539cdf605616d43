// Public header. The one header that a switch program includes. The program's file defines a
// Program, and ends with
//
//   TRIODE_PROGRAM("my-program", MyProgram)
//
// The class's constructor takes (Chip&, const Options&), (Chip&), or nothing.
#pragma once

#include <concepts>
#include <memory>

#include "triode/chip/core/chip.hpp"
#include "triode/chip/programs/bridge.hpp"
#include "triode/chip/programs/controller.hpp"
#include "triode/chip/programs/responder.hpp"
#include "triode/emu_core/net/tcp.hpp"
#include "triode/emu_core/options/options.hpp"
#include "triode/emu_core/stamp.hpp"

// The names below serve the macro and the loader, and are not for programs.
namespace triode::entry {

struct ProgramPoint {
  const char* stamp;
  const char* name;
  std::unique_ptr<Program> (*make)(Chip& chip, const Options& options);
};

template <std::derived_from<Program> P>
std::unique_ptr<Program> make([[maybe_unused]] Chip& chip,
                              [[maybe_unused]] const Options& options) {
  if constexpr (std::constructible_from<P, Chip&, const Options&>) {
    return std::make_unique<P>(chip, options);
  } else if constexpr (std::constructible_from<P, Chip&>) {
    return std::make_unique<P>(chip);
  } else {
    static_assert(std::default_initializable<P>,
                  "a program overrides on_packet, and has a public constructor that takes "
                  "(Chip&, const Options&), (Chip&), or nothing");
    return std::make_unique<P>();
  }
}

}  // namespace triode::entry

#define TRIODE_PROGRAM(name, Class)                                                            \
  extern "C" [[gnu::visibility("default")]] const ::triode::entry::ProgramPoint*               \
  triode_program_v1() {                                                                        \
    static constexpr ::triode::entry::ProgramPoint point{TRIODE_STAMP_MARK TRIODE_BUILD, name, \
                                                         &::triode::entry::make<Class>};       \
    return &point;                                                                             \
  }
