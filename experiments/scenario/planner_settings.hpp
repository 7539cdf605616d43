// A scenario's `plan`, and its [planner] table.
#pragma once

#include <variant>

#include "triode/planning/planner.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {

inline constexpr auto algorithm_words =
    std::to_array<Keyword<planning::Algorithm>>({{"dina", planning::Algorithm::dina},
                                                 {"exact", planning::Algorithm::exact},
                                                 {"greedy", planning::Algorithm::greedy},
                                                 {"atp", planning::Algorithm::atp},
                                                 {"switchml", planning::Algorithm::switchml},
                                                 {"server", planning::Algorithm::server},
                                                 {"nearest", planning::Algorithm::nearest}});

inline constexpr auto multicast_words =
    std::to_array<Keyword<planning::Multicast>>({{"same", planning::Multicast::same},
                                                 {"unicast", planning::Multicast::unicast},
                                                 {"shortest", planning::Multicast::shortest},
                                                 {"inmnt", planning::Multicast::inmnt},
                                                 {"kmmt", planning::Multicast::kmmt},
                                                 {"omsm", planning::Multicast::omsm},
                                                 {"omsm-strict", planning::Multicast::omsm_strict},
                                                 {"first-fit", planning::Multicast::first_fit}});

struct PlannerSettings {
  // No planning: see rack_roles().
  struct Racks {};

  // A plan's file is not opened yet. Throws an InputError.
  static PlannerSettings read(const Settings& file, const Topology& topology);

  // "racks", an algorithm, or "file".
  [[nodiscard]] std::string_view name() const;

  std::variant<Racks, planning::Algorithm, std::filesystem::path> source;
  planning::Options options;
  std::optional<std::size_t> largest_window;
  bool uses_transponders = true;   // if not, operations go to servers alone
  std::size_t fibre_nodes = 1000;  // of branch and bound
};

}  // namespace triode
