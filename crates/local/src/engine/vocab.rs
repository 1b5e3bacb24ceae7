//! Text to tokens and back, with the text of special tokens kept inert where it is only data.

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::token_type::LlamaTokenAttr;

pub type Token = u32;

/// How many tokens the two sequences share at their start.
pub fn common_prefix(a: &[Token], b: &[Token]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

/// A Unicode noncharacter that stands inside a special token's text, so that it is not one.
const BREAK: char = '\u{fdd0}';

#[derive(Clone)]
pub struct Vocab {
    model: &'static LlamaModel,
    specials: std::sync::Arc<[String]>,
}

fn llama(token: Token) -> LlamaToken {
    LlamaToken(token as i32)
}

impl Vocab {
    pub fn new(model: &'static LlamaModel) -> Self {
        let vocab = model.vocab();
        let is_special = |token: &LlamaToken| {
            vocab.attr(*token).intersects(LlamaTokenAttr::Control | LlamaTokenAttr::UserDefined)
        };
        let texts = vocab
            .tokens()
            .filter(is_special)
            .filter_map(|token| vocab.text(token)?.to_str().ok().map(String::from));
        // Some vocabularies list runs of white space as special; those are only text anyway.
        Self {
            model,
            specials: texts.filter(|text| text.starts_with(['<', '[']) && text.len() > 2).collect(),
        }
    }

    pub fn as_ptr(&self) -> *const llama_cpp_sys_2::llama_vocab {
        // SAFETY: `LlamaVocab` is declared to be a transparent wrapper of this pointer.
        unsafe { std::mem::transmute(self.model.vocab()) }
    }

    pub fn size(&self) -> usize {
        self.model.n_vocab() as usize
    }

    pub fn template(&self) -> Option<String> {
        self.model.chat_template(None).ok()?.to_string().ok()
    }

    /// Marks text from a user, a model or a tool, so that [`encode`](Self::encode) finds no special
    /// token in it.
    pub fn defuse(&self, text: &str) -> String {
        let mut text = text.to_string();
        if text.contains(['<', '[']) {
            for special in
                self.specials.iter().filter(|special| text.contains(*special)).collect::<Vec<_>>()
            {
                text = text.replace(special, &format!("{}{BREAK}{}", &special[..1], &special[1..]));
            }
        }
        text
    }

    /// The text without the marks of [`defuse`](Self::defuse).
    pub fn as_read(text: &str) -> String {
        text.replace(BREAK, "")
    }

    /// The tokens of a whole prompt, with the first token that the model wants.
    pub fn encode(&self, text: &str) -> Vec<Token> {
        let vocab = self.model.vocab();
        let mut tokens: Vec<Token> =
            text.split(BREAK).flat_map(|piece| self.encode_piece(piece.as_bytes(), true)).collect();
        let bos = vocab.bos().0 as Token;
        if vocab.should_add_bos() && tokens.first() != Some(&bos) {
            tokens.insert(0, bos);
        }
        tokens
    }

    pub fn encode_piece(&self, text: &[u8], specials: bool) -> Vec<Token> {
        self.model
            .vocab()
            .tokenize(text, false, specials)
            .into_iter()
            .map(|token| token.0 as Token)
            .collect()
    }

    /// A token's bytes; those of a special token spell its name.
    pub fn bytes(&self, token: Token) -> Vec<u8> {
        self.model.vocab().token_to_piece(llama(token), true, None)
    }

    pub fn ends_turn(&self, token: Token) -> bool {
        self.model.vocab().is_eog(llama(token))
    }

    pub fn is_control(&self, token: Token) -> bool {
        self.model
            .vocab()
            .attr(llama(token))
            .intersects(LlamaTokenAttr::Control | LlamaTokenAttr::Unused)
    }

    /// The texts of the first and the last token of a sequence, which templates ask for.
    pub fn bos_and_eos(&self) -> (String, String) {
        let vocab = self.model.vocab();
        let text = |token: LlamaToken| match Token::try_from(token.0) {
            Ok(token) => String::from_utf8_lossy(&self.bytes(token)).into_owned(),
            Err(_) => String::new(),
        };
        (text(vocab.bos()), text(vocab.eos()))
    }
}
