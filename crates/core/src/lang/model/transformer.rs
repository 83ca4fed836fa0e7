//! The shape of a language model, as far as its traffic depends on it.

/// Counts are small enough that no product of them overflows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transformer {
    pub name: String,
    pub layers: u32,
    /// The places that a pipeline deals out, where the embedding and the loss take some.
    pub padded_layers: Option<u32>,
    pub hidden: u32,
    pub ffn: u32,
    pub heads: u32,
    pub kv_heads: u32,
    pub head_size: u32,
    pub vocabulary: u32,
    pub is_gated: bool,
    pub has_tied_embeddings: bool,
    pub experts: Option<Experts>,
    pub latent_attention: Option<LatentAttention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Experts {
    pub count: u32,
    /// Those that a token is sent to.
    pub top_k: u32,
    pub ffn: u32,
    /// Those that every token passes, where it is.
    pub shared: u32,
    /// The first layers, which have none.
    pub dense_layers: u32,
}

/// Queries, keys and values are made from narrow vectors, as in DeepSeek-V2 (arXiv 2405.04434).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LatentAttention {
    pub query_rank: u32,
    pub kv_rank: u32,
    /// What the rotary embedding adds to a head's query and key.
    pub rope_size: u32,
}

impl Transformer {
    pub fn parameters(&self) -> u128 {
        self.dense_parameters() + self.expert_parameters()
    }

    /// All but those of the routed experts. Biases are left out: they are under a thousandth.
    pub fn dense_parameters(&self) -> u128 {
        let hidden = u128::from(self.hidden);
        let embeddings = if self.has_tied_embeddings { 1 } else { 2 };
        let norms = 2 * hidden;
        let mut total = embeddings * u128::from(self.vocabulary) * hidden + hidden;
        total += u128::from(self.layers) * (self.attention_parameters() + norms);
        total += u128::from(self.layers - self.expert_layers()) * self.mlp_parameters(self.ffn);
        if let Some(experts) = self.experts {
            let router = hidden * u128::from(experts.count);
            let shared = u128::from(experts.shared) * self.mlp_parameters(experts.ffn);
            total += u128::from(self.expert_layers()) * (router + shared);
        }
        total
    }

    pub fn expert_parameters(&self) -> u128 {
        let Some(experts) = self.experts else { return 0 };
        let in_a_layer = u128::from(experts.count) * self.mlp_parameters(experts.ffn);
        u128::from(self.expert_layers()) * in_a_layer
    }

    pub fn expert_layers(&self) -> u32 {
        self.experts.map_or(0, |experts| self.layers - experts.dense_layers)
    }

    /// The values in one token's keys and values, as attention reads them.
    pub fn key_value_width(&self) -> u128 {
        let rope_size = self.latent_attention.map_or(0, |latent| latent.rope_size);
        u128::from(self.kv_heads) * u128::from(2 * self.head_size + rope_size)
    }

    fn attention_parameters(&self) -> u128 {
        let [hidden, heads, head_size] = [self.hidden, self.heads, self.head_size].map(u128::from);
        let output = heads * head_size * hidden;
        let Some(latent) = self.latent_attention else {
            return hidden * (heads * head_size + self.key_value_width()) + output;
        };
        let [query_rank, kv_rank, rope_size] =
            [latent.query_rank, latent.kv_rank, latent.rope_size].map(u128::from);
        let queries = query_rank * (hidden + heads * (head_size + rope_size));
        let keys_and_values = hidden * (kv_rank + rope_size) + kv_rank * heads * 2 * head_size;
        queries + keys_and_values + output
    }

    fn mlp_parameters(&self, width: u32) -> u128 {
        let matrices = if self.is_gated { 3 } else { 2 };
        matrices * u128::from(self.hidden) * u128::from(width)
    }
}
