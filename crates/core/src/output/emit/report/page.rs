//! HTML that needs no script and no network.

use html_escape::encode_text;

use crate::emit::document::Block;

pub const END: &str = "</body>\n</html>\n";

/// All that comes before the body's content. `style` is added to that of every page.
pub fn start(title: &str, style: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>{}</title>\n<style>\n{}{style}</style>\n</head>\n<body>\n",
        encode_text(title),
        include_str!("style.css"),
    )
}

pub fn tagged(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", encode_text(text))
}

pub fn html(blocks: &[Block]) -> String {
    let mut text = String::new();
    for block in blocks {
        text += &match block {
            Block::Title(title) => tagged("h1", title),
            Block::Heading(heading) => tagged("h2", heading),
            Block::Line(line) => tagged("p", line),
            Block::Table { header, rows } => {
                let header: String = header.iter().map(|cell| tagged("th", cell)).collect();
                let mut table = format!("<table>\n<tr>{header}</tr>\n");
                for row in rows {
                    let cells: String = row.iter().map(|cell| tagged("td", cell)).collect();
                    table += &format!("<tr>{cells}</tr>\n");
                }
                table + "</table>"
            }
            Block::Facts(facts) => {
                let items =
                    facts.iter().map(|(name, fact)| tagged("dt", name) + &tagged("dd", fact));
                format!("<dl>{}</dl>", items.collect::<String>())
            }
        };
        text.push('\n');
    }
    text
}
