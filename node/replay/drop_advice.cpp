#include "triode/node/replay/drop_advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace triode {
namespace {

struct Advice {
  std::string_view reason;
  std::string_view text;
};

constexpr auto advice_by_reason = std::to_array<Advice>({
    {"same_port",
     "a bridge sends no frame back to the port that it came by, and both ends of these came by "
     "one, as in a capture of both directions or of loopback; give --program wire to pass them "
     "all, or give each direction a port of its own with -i"},
    {"link_local",
     "a bridge keeps STP, LLDP and the like on their link; give --program wire to pass them"},
    {"bad_source",
     "a bridge takes no frame from a multicast address; give --program wire to pass them"},
    {"blocked_port", "their port is in the config's bridge.blocked_ports; use another with -i"},
    {"runt", "they have no whole Ethernet header; capture again, with a larger snap length"},
    {"not_ethernet",
     "their link type cannot be made Ethernet; capture on an Ethernet interface, or with "
     "`tcpdump -i any`"},
    {"too_big",
     "they exceed a port's MTU, as frames that offload merged do, or 262,144 bytes; raise "
     "port.mtu, or capture with offloads off"},
    {"no_such_port", "the switch lacks the port that they should leave by; add ports with --ports"},
    {"truncated", "a snap length cut them, and the switch needs them whole; capture with -s 0"},
    {"bad_checksum",
     "their checksums are wrong, as when a sender leaves them to its NIC; capture at the "
     "receiver, or record with `triode run --capture`"},
    {"no_service",
     "they are addressed to the switch, which serves nothing on their UDP port; check job.port "
     "and switch.address"},
    {"unknown_job", "the config has no job with their id; give the run's config with -c"},
    {"unknown_rank", "their ranks are beyond the job's; raise job.workers"},
    {"malformed", "they are not in the job's format; check job.format"},
    {"duplicate",
     "their blocks had them already, as when captures overlap; give each frame only once"},
    {"queue_full",
     "they came faster than a port's link carries them; raise port.rate or port.queue"},
    {"link_loss", "the config's port.loss loses them on purpose; lower it to keep them"},
});

constexpr std::string_view general_advice =
    "unless that is the program's own reason, see \"Drop reasons\" in docs/reference/commands.md";

}  // namespace

std::optional<std::string> drop_advice(const Ledger& ledger) {
  for (const auto& [reason, frames] : ledger.dropped.by_reason()) {
    if (frames == 0 || 2 * frames < ledger.frames_in) continue;
    const auto* advice = std::ranges::find(advice_by_reason, reason, &Advice::reason);
    return fmt::format("{} of {} frames were dropped as {}: {}", frames, ledger.frames_in, reason,
                       advice != advice_by_reason.end() ? advice->text : general_advice);
  }
  return std::nullopt;
}

}  // namespace triode
