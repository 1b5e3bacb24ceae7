// A C interface to llama.cpp's chat formats and its grammar sampler. Values cross it as JSON, and no
// exception does. A function that returns text returns `{"error": WORDS}` if it fails.

#include "chat.h"
#include "log.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

struct yoke_format {
    common_chat_params derived;
    common_chat_parser_params parsing;
};

namespace {

template <typename Work> char * as_json(Work work) noexcept {
    std::string text;
    try {
        text = work().dump_safe();
    } catch (const std::exception & failure) {
        text = common_json::object({ { "error", std::string(failure.what()) } }).dump_safe();
    } catch (...) {
        text = R"({"error": "an unknown fault"})";
    }
    return strdup(text.c_str());
}

common_json list_of(const std::vector<std::string> & texts) {
    auto list = common_json::array();
    for (const auto & text : texts) {
        list.push_back(text);
    }
    return list;
}

std::string literal_pattern(const std::string & text) {
    std::string pattern;
    for (char c : text) {
        if (std::strchr(".^$|()*+?[]{}\\", c)) {
            pattern += '\\';
        }
        pattern += c;
    }
    return pattern;
}

}  // namespace

extern "C" {

// Derives the format of the turn that follows `messages`. `format` is set only on success.
char * yoke_format_new(const char * request_json, yoke_format ** format) noexcept {
    return as_json([&] {
        const auto request = common_json::parse(request_json);
        const auto templates = common_chat_templates_init(
            nullptr, request.value("template", ""), request.value("bos", ""), request.value("eos", ""));
        common_chat_templates_inputs inputs;
        inputs.messages = common_chat_msgs_parse_oaicompat(request.at("messages"));
        inputs.tools = common_chat_tools_parse_oaicompat(request.at("tools"));
        inputs.parallel_tool_calls = request.value("parallel_calls", false);
        inputs.enable_thinking = request.value("thinks", true);
        inputs.reasoning_format = COMMON_REASONING_FORMAT_DEEPSEEK;

        auto made = std::make_unique<yoke_format>();
        made->derived = common_chat_templates_apply(templates.get(), inputs);
        made->parsing = common_chat_parser_params(made->derived);
        made->parsing.reasoning_format = inputs.reasoning_format;
        if (!made->derived.parser.empty()) {
            made->parsing.parser.load(made->derived.parser);
        }

        auto facts = common_json::object();
        facts["opening"] = made->derived.generation_prompt;
        facts["stops"] = list_of(made->derived.additional_stops);
        facts["thinking_start"] = made->derived.thinking_start_tag;
        facts["thinking_ends"] = list_of(made->derived.thinking_end_tags);
        *format = made.release();
        return facts;
    });
}

char * yoke_format_parse(const yoke_format * format, const char * text, size_t length, bool is_partial) noexcept {
    return as_json([&] {
        const auto message = common_chat_parse(std::string(text, length), is_partial, format->parsing);
        auto calls = common_json::array();
        for (const auto & call : message.tool_calls) {
            calls.push_back(common_json::object({ { "name", call.name }, { "arguments", call.arguments } }));
        }
        auto parsed = common_json::object();
        parsed["text"] = message.content;
        parsed["thought"] = message.reasoning_content;
        parsed["calls"] = calls;
        return parsed;
    });
}

void yoke_format_free(yoke_format * format) noexcept {
    delete format;
}

void yoke_text_free(char * text) noexcept {
    std::free(text);
}

// A sampler that allows anything until a call begins. Null if the format has no such grammar.
llama_sampler * yoke_grammar_new(const yoke_format * format, const llama_vocab * vocab) noexcept try {
    const auto & derived = format->derived;
    if (derived.grammar.empty() || !derived.grammar_lazy) {
        return nullptr;
    }
    std::vector<std::string> patterns;
    std::vector<llama_token> tokens;
    for (const auto & trigger : derived.grammar_triggers) {
        switch (trigger.type) {
            case COMMON_GRAMMAR_TRIGGER_TYPE_WORD: patterns.push_back(literal_pattern(trigger.value)); break;
            case COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN: patterns.push_back(trigger.value); break;
            case COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN_FULL: patterns.push_back("^" + trigger.value + "$"); break;
            case COMMON_GRAMMAR_TRIGGER_TYPE_TOKEN: tokens.push_back(trigger.token); break;
        }
    }
    std::vector<const char *> texts;
    for (const auto & pattern : patterns) {
        texts.push_back(pattern.c_str());
    }
    return llama_sampler_init_grammar_lazy_patterns(
        vocab, derived.grammar.c_str(), "root", texts.data(), texts.size(), tokens.data(), tokens.size());
} catch (...) {
    return nullptr;
}

// Sets the logit of each token that may not come next to minus infinity. The first is that of `first`.
bool yoke_grammar_mask(llama_sampler * grammar, llama_token first, float * logits, size_t count) noexcept try {
    std::vector<llama_token_data> tokens(count);
    for (size_t place = 0; place < count; place++) {
        tokens[place] = { llama_token(first + place), logits[place], 0.0f };
    }
    llama_token_data_array all = { tokens.data(), count, -1, false };
    llama_sampler_apply(grammar, &all);
    for (size_t place = 0; place < count; place++) {
        logits[place] = tokens[place].logit;
    }
    return true;
} catch (...) {
    return false;
}

bool yoke_grammar_accept(llama_sampler * grammar, llama_token token) noexcept try {
    llama_sampler_accept(grammar, token);
    return true;
} catch (...) {
    return false;
}
}

// What those sources need from the rest of `common`, which is not built. Its log stays silent.

int common_log_get_verbosity_thold() {
    return -1;
}

common_log * common_log_main() {
    return nullptr;
}

void common_log_add(common_log *, ggml_log_level, const char *, ...) {}

std::vector<llama_token> common_tokenize(const llama_vocab *, const std::string &, bool, bool) {
    throw std::logic_error("a format is derived without a vocabulary");
}

std::string common_token_to_piece(const llama_vocab *, llama_token, bool) {
    throw std::logic_error("a format is derived without a vocabulary");
}

std::string string_repeat(const std::string & text, size_t times) {
    std::string repeated;
    while (times-- > 0) {
        repeated += text;
    }
    return repeated;
}

std::string string_join(const std::vector<std::string> & pieces, const std::string & separator) {
    std::string joined;
    for (size_t place = 0; place < pieces.size(); place++) {
        joined += place == 0 ? pieces[place] : separator + pieces[place];
    }
    return joined;
}

std::vector<std::string> string_split(const std::string & text, const std::string & separator) {
    std::vector<std::string> pieces;
    size_t from = 0;
    for (size_t at; !separator.empty() && (at = text.find(separator, from)) != std::string::npos;) {
        pieces.push_back(text.substr(from, at - from));
        from = at + separator.size();
    }
    pieces.push_back(text.substr(from));
    return pieces;
}

void string_replace_all(std::string & text, const std::string & old_text, const std::string & new_text) {
    text = string_join(string_split(text, old_text), new_text);
}
