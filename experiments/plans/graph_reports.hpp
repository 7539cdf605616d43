// The reports of `triode plan tree` and `triode plan topology`, which read a graph and no scenario.
#pragma once

#include <array>
#include <filesystem>

#include "triode/platform/formats/json_fields.hpp"

namespace triode {

// Nodes are numbered from 1, as in the file.
struct SteinerReport {
  static SteinerReport of(const std::filesystem::path& file, std::uint64_t seed);

  std::size_t nodes = 0, terminals = 0, source = 0;
  JsonScalar cost;  // an integer, if it is whole
  std::optional<double> lower_bound;
  std::vector<std::array<std::size_t, 2>> edges;
  TRIODE_JSON_FIELDS(nodes, terminals, source, cost, lower_bound, edges)
};

struct TopologyReport {
  struct Name {
    std::string id, name, kind;
    std::size_t component = 0;
    TRIODE_JSON_FIELDS(id, name, kind, component)
  };

  static TopologyReport of(const std::filesystem::path& file);

  std::string format;
  std::size_t nodes = 0, links = 0, components = 0;
  std::size_t parallel_links = 0, self_loops = 0, links_with_no_speed = 0;
  std::vector<std::string> warnings;
  std::vector<Name> names;
  TRIODE_JSON_FIELDS(format, nodes, links, components, parallel_links, self_loops,
                     links_with_no_speed, warnings, names)
};

}  // namespace triode
