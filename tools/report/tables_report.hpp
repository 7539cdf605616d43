#pragma once

#include <string_view>

#include "triode/chip/catalogue.hpp"
#include "triode/tools/report/report.hpp"

namespace triode {

// A list of a switch's tables.
Report tables_report(const Catalogue& catalogue);

// One table, with its entries from a slot on. The switch waits while they are read, so a page is
// short; its `next` is the slot at which the following one begins. Throws an InputError.
Report table_page(const Catalogue& catalogue, std::string_view name, std::size_t first_slot);

}  // namespace triode
