// The constants of the pcapng format, which its reader and its writer share.
#pragma once

#include <cstdint>

namespace triode::pcapng {

inline constexpr std::uint32_t section_header_block = 0x0A0D0D0A;
inline constexpr std::uint32_t interface_block = 1;
inline constexpr std::uint32_t obsolete_packet_block = 2;
inline constexpr std::uint32_t simple_packet_block = 3;
inline constexpr std::uint32_t enhanced_packet_block = 6;

inline constexpr std::uint32_t byte_order_mark = 0x1A2B3C4D;
// A block has its type and length before its body, and its length again after it.
inline constexpr std::size_t block_overhead = 12;

inline constexpr std::uint16_t end_of_options = 0;
inline constexpr std::uint16_t comment_option = 1;
// Of a section.
inline constexpr std::uint16_t application_option = 4;
// Of an interface.
inline constexpr std::uint16_t name_option = 2;
inline constexpr std::uint16_t time_resolution_option = 9;
inline constexpr std::uint16_t fcs_length_option = 13;
inline constexpr std::uint16_t time_offset_option = 14;
// Of a packet.
inline constexpr std::uint16_t flags_option = 2;
inline constexpr std::uint32_t direction_mask = 3;
inline constexpr std::uint32_t inbound = 1;
inline constexpr std::uint32_t outbound = 2;
// In bytes, or 0 if the flags do not say.
constexpr std::uint32_t fcs_size_in_flags(std::uint32_t flags) { return (flags >> 5U) & 0xFU; }

// Blocks, options and packet data are padded to a multiple of four bytes.
constexpr std::size_t padded(std::size_t size) { return (size + 3) / 4 * 4; }

}  // namespace triode::pcapng
