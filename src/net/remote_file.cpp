#include "fa_doctor/net/remote_file.hpp"

#include <array>

namespace fa_doctor::net {

RemoteFacts ask_about(Client& client, const std::string& url, bool needs_tls) {
    Request request{.url = url, .headers = {range_header(0, 0)}, .needs_tls = needs_tls};
    request.on_body = [](const Response& reply, std::string_view bytes) {
        return reply.status == 206 && bytes.size() == 1;
    };
    auto response = client.get(request);
    if (const auto range = response.range()) return {range->second, true, response.validator(), response.url};
    if (has(std::array{206, 400, 405, 416, 501}, response.status)) {
        request.headers.clear();
        response = client.get(request);
    }
    if (response.status != 200) throw response.failure(url);
    return {text::number<uint64_t>(response.header("content-length")), false, response.validator(), response.url};
}

RemoteFile::RemoteFile(const Settings& settings, const std::string& url, uint64_t budget)
    : settings_(settings), client_(settings), budget_(budget) {
    facts_ = from_first_source(settings, settings.sources_for(url),
                               [&](const std::string& source) { return ask_about(client_, source, false); });
}

std::string RemoteFile::fetch(uint64_t offset, uint64_t count) {
    if (count > budget_left()) {
        throw Error(Exit::failed, "budget", "the answer lies beyond what may be read of a remote file");
    }
    std::string bytes;
    Request request{facts_.final_url};
    if (facts_.serves_ranges) request.headers = {range_header(offset, offset + count - 1)};
    request.on_body = [&](const Response& reply, std::string_view piece) {
        const bool as_asked = !facts_.serves_ranges || reply.range() == std::pair(offset, *facts_.size);
        return as_asked && reply.validator() == facts_.validator && bytes.append(piece).size() <= count;
    };
    const auto response = client_.get(request);
    bytes_read_ += std::min<uint64_t>(bytes.size(), count);
    if (response.status / 100 != 2) throw response.failure(facts_.final_url);
    if (bytes.size() != count) {
        throw NetworkError(facts_.final_url + " did not send the range asked for", false, response.status);
    }
    return bytes;
}

std::string RemoteFile::read(uint64_t offset, uint64_t count) {
    if (count == 0) return "";
    if (facts_.serves_ranges) return with_retries(settings_, [&] { return fetch(offset, count); });
    if (whole_.empty()) whole_ = with_retries(settings_, [&] { return fetch(0, *facts_.size); });
    return whole_.substr(offset, count);
}

}  // namespace fa_doctor::net
