#include "fa_doctor/net/transfer.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <future>
#include <list>

#include "fa_doctor/net/remote_file.hpp"
#include "fa_doctor/sys/files.hpp"
#include "fa_doctor/sys/hash.hpp"
#include "fa_doctor/sys/log.hpp"
#include "fa_doctor/sys/signals.hpp"

namespace fa_doctor::net {
namespace {

constexpr size_t connections = 6;
constexpr uint64_t megabyte = uint64_t{1} << 20;

class FileChanged : public NetworkError {
public:
    explicit FileChanged(const std::string& url)
        : NetworkError(url + " changed during the download, or stopped serving ranges", true) {}
};

struct Piece {
    uint64_t begin = 0;
    uint64_t size = 0;
    std::atomic<uint64_t> done = 0;
};

/// One version of one source's file, cut into pieces that are handed out in order so that the hash can follow.
class Attempt {
public:
    Attempt(const Settings& settings, const TransferOrder& order, RemoteFacts facts)
        : settings_(settings), order_(order), facts_(std::move(facts)), file_(sys::File::open_or_create(order.path)) {
        const uint64_t total = expected_size().value_or(largest_download);
        const uint64_t piece_size = facts_.serves_ranges
                                        ? std::clamp(total / (4 * connections) + 1, megabyte, 32 * megabyte)
                                        : std::max<uint64_t>(total, 1);
        pieces_ = std::vector<Piece>((total + piece_size - 1) / piece_size);
        for (uint64_t begin = 0; auto& piece : pieces_) {
            piece.begin = std::exchange(begin, begin + piece_size);
            piece.size = std::min(piece_size, total - piece.begin);
        }
        restore();
        if (expected_size()) sys::require_space(order.path, total - done());
    }

    uint64_t done() const {
        uint64_t sum = 0;
        for (const auto& piece : pieces_) sum += piece.done;
        return sum;
    }

    /// A connection that fails leaves its piece behind; the first failure is thrown once the others have finished.
    std::string run() {
        std::list<std::future<void>> workers;
        const size_t count = std::min(connections, pieces_.size());
        while (workers.size() < count) workers.push_back(std::async(std::launch::async, [this] { work(); }));
        try {
            for (auto& worker : workers) {
                while (worker.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) follow();
            }
            save();
        } catch (...) {
            abandoned_ = true;
            for (auto& worker : workers) worker.wait();
            if (sys::is_interrupted()) save();
            throw;
        }
        for (auto& worker : workers) worker.get();
        follow();
        return hash_.hex();
    }

private:
    /// Where both the server and the index give a size, check_size has found them equal.
    std::optional<uint64_t> expected_size() const { return facts_.size ? facts_.size : order_.size; }

    [[noreturn]] void refuse_excess() const {
        if (facts_.size) throw FileChanged(order_.source);
        if (!order_.size) throw NetworkError(order_.source + " is over the limit of 16 GB", false);
        throw Error(
            Exit::failed, "hash",
            fmt::format("{} sends more than the {} bytes that the index gives: it is an error page or another file",
                        order_.source, *order_.size));
    }

    std::string identity() const {
        return sys::sha256_of_text(fmt::format("{} {} {}", order_.source, facts_.validator, facts_.size.value_or(0)));
    }

    void restore() {
        const auto state = sys::read_file(order_.path + ".state").value_or("");
        const auto words = text::words(state);
        const bool can_tell_change = !facts_.validator.empty() || order_.has_hash;
        if (!facts_.serves_ranges || !can_tell_change || words.size() != pieces_.size() + 2 ||
            words.front() != identity()) {
            sys::remove_tree(order_.path + ".state");
            file_.resize(0);
            return;
        }
        for (size_t index = 0; index < pieces_.size(); ++index) {
            const auto saved = text::number<uint64_t>(words[index + 1]).value_or(0);
            if (saved <= pieces_[index].size && pieces_[index].begin + saved <= file_.size()) {
                pieces_[index].done = saved;
            }
        }
        sys::log_info("Resuming after " + text::byte_count(done()));
    }

    void save() {
        auto state = identity();
        for (const auto& piece : pieces_) state += fmt::format(" {}", piece.done.load());
        sys::File::create(order_.path + ".state").write_at(0, state + " end\n");
        saved_at_ = sys::monotonic_seconds();
    }

    void follow() {
        sys::throw_if_interrupted();
        uint64_t unbroken = 0;
        for (const auto& piece : pieces_) {
            const uint64_t done = piece.done;
            unbroken = piece.begin + done;
            if (done < piece.size) break;
        }
        hash_.add(file_, std::exchange(hashed_, unbroken), unbroken);
        bar_.show(done(), expected_size().value_or(0));
        if (sys::monotonic_seconds() - saved_at_ > 0.5) save();
    }

    void work() {
        Client client(settings_);
        for (size_t index = next_piece_++; index < pieces_.size() && !abandoned_; index = next_piece_++) {
            if (pieces_[index].done < pieces_[index].size) fetch(client, pieces_[index]);
        }
    }

    void fetch(Client& client, Piece& piece) {
        // Asking the source anew each time also renews a signed redirect, which expires.
        Request request{.url = order_.source, .needs_tls = !order_.has_hash};
        const uint64_t first = piece.begin + piece.done;
        if (facts_.serves_ranges) request.headers = {range_header(first, piece.begin + piece.size - 1)};
        if (facts_.serves_ranges && !facts_.validator.empty()) {
            request.headers.push_back("If-Range: " + facts_.validator);
        }
        request.on_body = [&](const Response& reply, std::string_view bytes) {
            if (facts_.serves_ranges &&
                (reply.range() != std::pair(first, *facts_.size) || reply.validator() != facts_.validator)) {
                throw FileChanged(order_.source);
            }
            if (bytes.size() > piece.size - piece.done) refuse_excess();
            file_.write_at(piece.begin + piece.done, bytes);
            piece.done += bytes.size();
            return !abandoned_;
        };
        const auto response = client.get(request);
        if (facts_.serves_ranges && (response.status == 416 || response.status == 501)) {
            throw FileChanged(order_.source);
        }
        if (response.status / 100 != 2) throw response.failure(order_.source);
        if (piece.done == piece.size) return;
        if (facts_.size) throw NetworkError(order_.source + " sent less than it promised", true);
        if (order_.size) {
            throw NetworkError(fmt::format("{} sent {} bytes, but the index says {}: it is cut short, or an error page",
                                           order_.source, piece.done.load(), *order_.size),
                               true);
        }
    }

    const Settings& settings_;
    const TransferOrder& order_;
    RemoteFacts facts_;
    sys::File file_;
    std::vector<Piece> pieces_;
    std::atomic<size_t> next_piece_ = 0;
    std::atomic<bool> abandoned_ = false;
    sys::Hash hash_;
    uint64_t hashed_ = 0;
    double saved_at_ = 0;
    sys::ProgressBar bar_;
};

void check_size(const TransferOrder& order, const RemoteFacts& facts) {
    if (std::max(facts.size, order.size) > largest_download) {
        throw NetworkError(order.source + " is over the limit of 16 GB", false);
    }
    if (!order.size || !facts.size || order.size == facts.size) return;
    throw Error(Exit::failed, "hash",
                fmt::format("{} has {} bytes, but the index says {}: it is an error page or another file", order.source,
                            *facts.size, *order.size));
}

/// Whether an attempt brought more than its connections would have brought by trickling.
bool is_real_progress(uint64_t bytes, double seconds) {
    constexpr double least_bytes = 4096;
    return static_cast<double>(bytes) > least_bytes + seconds * static_cast<double>(connections * slowest_speed);
}

}  // namespace

void discard_transfer(const std::string& path) {
    sys::remove_tree(path + ".state");
    sys::remove_tree(path);
}

Transferred transfer(const Settings& settings, const TransferOrder& order) {
    Client client(settings);
    Backoff backoff(settings.retries);
    uint64_t furthest = 0;
    for (int changes = 0;;) {
        std::optional<Attempt> attempt;
        const double started = sys::monotonic_seconds();
        try {
            auto facts = ask_about(client, order.source, !order.has_hash);
            check_size(order, facts);
            if (changes > 1) facts.serves_ranges = false;
            attempt.emplace(settings, order, facts);
            furthest = std::max(furthest, attempt->done());
            const bool resumed = attempt->done() > 0;
            return {.sha256 = attempt->run(), .resumed = resumed};
        } catch (const FileChanged& error) {
            discard_transfer(order.path);
            if (++changes > 2) throw;
            sys::log_info(std::string(error.what()) + "; starting again");
        } catch (NetworkError& error) {
            // A small DNS server drops queries while the installer opens dozens of connections beside this one.
            error.worth_retrying = error.worth_retrying || error.is_lookup_failure;
            // Only failures that bring next to nothing new count against the retries.
            const uint64_t earlier = std::exchange(furthest, std::max(furthest, attempt ? attempt->done() : 0));
            if (is_real_progress(furthest - earlier, sys::monotonic_seconds() - started)) backoff.reset();
            attempt.reset();
            backoff.wait_after(error);
        } catch (const Error& error) {
            if (attempt && error.code == "hash") discard_transfer(order.path);
            throw;
        }
    }
}

}  // namespace fa_doctor::net
