#pragma once

#include "fa_doctor/binary/bytes.hpp"
#include "fa_doctor/catalog/catalog.hpp"
#include "fa_doctor/model/wheel.hpp"
#include "fa_doctor/net/settings.hpp"
#include "fa_doctor/pep/metadata.hpp"

// Reading a little of a wheel without downloading it. Both throw Malformed for damage, and an Error for the network.
namespace fa_doctor::index {

/// From the file that PEP 658 puts beside the wheel, else from the wheel itself in ranges.
Metadata read_metadata(const Wheel& wheel, const net::Settings& settings);

/// The metadata's pins; and where the name does not tell, the CUDA and how torch is linked, from the wheel's files.
WheelFacts read_facts(const Wheel& wheel, const net::Settings& settings, const Catalog& catalog);

/// Calls `use` with the wheel's bytes, which are fetched in ranges as they are asked for.
void with_bytes_of(const Wheel& wheel, const net::Settings& settings,
                   const std::function<void(binary::ByteSource&)>& use);

}  // namespace fa_doctor::index
