//! What a call spends, by the price that its tool declares.

use super::expression::Expression;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use yoke_sys::lock;
use yoke_tools::Tool;
use yoke_transcript::Result;

/// What a call spends, or why that is not known.
pub type Cost = Result<f64, String>;

/// The compiled prices, by their source.
#[derive(Default)]
pub struct Prices(Mutex<HashMap<String, Arc<Expression>>>);

impl Prices {
    /// Fails if the tool declares a price that cannot be compiled.
    pub fn check(&self, tool: &dyn Tool) -> Result<()> {
        if let Some(price) = tool.price() {
            let about = format!("the cost of `{}`", tool.spec().name);
            self.compiled(price).map_err(|error| error.about(about))?;
        }
        Ok(())
    }

    /// Nothing, if the tool declares no price.
    pub fn cost(
        &self,
        tool: &dyn Tool,
        arguments: &Value,
        vars: &BTreeMap<String, String>,
    ) -> Option<Cost> {
        Some(match self.compiled(tool.price()?) {
            Ok(price) => {
                price.number(&json!({"args": arguments, "vars": vars, "tool": tool.spec().name}))
            }
            Err(error) => Err(error.message().into()),
        })
    }

    fn compiled(&self, price: &Value) -> Result<Arc<Expression>> {
        let source = price.to_string();
        let mut known = lock(&self.0);
        if let Some(expression) = known.get(&source) {
            return Ok(expression.clone());
        }
        let expression = Arc::new(Expression::from_setting(price)?);
        known.insert(source, expression.clone());
        Ok(expression)
    }
}
