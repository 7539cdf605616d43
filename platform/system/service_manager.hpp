// Tells systemd that a service of Type=notify is ready.
#pragma once

namespace triode {

// Does nothing, unless a service manager has set NOTIFY_SOCKET. Throws a RunError.
void notify_service_manager();

}  // namespace triode
